// Memory for objects that mostly end before the next one begins.
#pragma once

#include <memory_resource>
#include <utility>

namespace ibtwin::host {

/// Keeps one freed block for the next request of its size, which is quicker than any pool.
class SpareBlock final : public std::pmr::memory_resource {
 public:
  explicit SpareBlock(std::pmr::memory_resource& source) : source_(source) {}
  SpareBlock(const SpareBlock&) = delete;
  SpareBlock& operator=(const SpareBlock&) = delete;
  ~SpareBlock() override {
    if (spare_ != nullptr) source_.deallocate(spare_, size_, alignment_);
  }

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    const bool fits = spare_ != nullptr && size == size_ && alignment == alignment_;
    return fits ? std::exchange(spare_, nullptr) : source_.allocate(size, alignment);
  }

  void do_deallocate(void* block, std::size_t size, std::size_t alignment) override {
    if (spare_ != nullptr) return source_.deallocate(block, size, alignment);
    spare_ = block;
    size_ = size;
    alignment_ = alignment;
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::pmr::memory_resource& source_;
  void* spare_ = nullptr;
  std::size_t size_ = 0;
  std::size_t alignment_ = 0;
};

}  // namespace ibtwin::host
