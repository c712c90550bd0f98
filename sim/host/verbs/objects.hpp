// Owning a context's objects, and counting who uses them.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace ibtwin::host::verbs {

/// Adds one to a count for as long as it exists.
class Use {
 public:
  Use() = default;
  explicit Use(std::uint32_t& count) : count_(&count) { ++count; }
  Use(Use&& other) noexcept : count_(std::exchange(other.count_, nullptr)) {}
  Use& operator=(Use&& other) noexcept {
    std::swap(count_, other.count_);
    return *this;
  }
  ~Use() {
    if (count_ != nullptr) --*count_;
  }

 private:
  std::uint32_t* count_ = nullptr;
};

/// Objects by small numbers. A number is used again once it is free.
template <class Object>
class Handles {
 public:
  /// What add() will give.
  [[nodiscard]] std::uint32_t next() const {
    return free_.empty() ? static_cast<std::uint32_t>(slots_.size()) : free_.back();
  }

  std::uint32_t add(std::unique_ptr<Object> object) {
    const std::uint32_t handle = next();
    if (free_.empty()) {
      slots_.push_back(std::move(object));
    } else {
      free_.pop_back();
      slots_[handle] = std::move(object);
    }
    return handle;
  }

  [[nodiscard]] Object* find(std::uint32_t handle) const {
    return handle < slots_.size() ? slots_[handle].get() : nullptr;
  }

  void erase(std::uint32_t handle) {
    slots_[handle].reset();
    free_.push_back(handle);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& slot : slots_) {
      if (slot) visit(*slot);
    }
  }

 private:
  std::vector<std::unique_ptr<Object>> slots_;
  std::vector<std::uint32_t> free_;
};

struct ProtectionDomain {
  Use charge;
  std::uint32_t users = 0;
};

}  // namespace ibtwin::host::verbs
