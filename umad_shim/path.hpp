// Between the paths that a program uses and those of its host's tree.
#pragma once

#include <string_view>

#include "simulator.hpp"

namespace shim {

/// Quick, and wrong only in saying yes.
bool may_be_ours(const char* path);

/// A directory of the machine's /sys in which the tree may have further entries.
bool is_shared_directory(std::string_view path);

/// Cuts the tree's own place off the front of a path, if it has it.
bool hide_tree(char* path);

class Path {
 public:
  Path(int directory, const char* path);

  /// A negated errno if it is ours but leads nowhere.
  [[nodiscard]] long error() const { return error_; }
  [[nodiscard]] bool is_ours() const { return is_ours_; }
  [[nodiscard]] bool is_device() const;
  /// What to give libc instead. It is absolute whenever it is not the original.
  [[nodiscard]] const char* real() const { return is_changed_ ? buffer_.data() : original_; }
  /// Only if it is ours: absolute, and without dots.
  [[nodiscard]] const char* shown() const { return &buffer_[start_]; }

 private:
  bool start_at(int directory);
  void walk(const char* path);
  void enter(const char* name, std::size_t size);
  void leave();
  bool prefix_tree();

  const char* original_;
  long error_ = 0;
  bool is_ours_ = false;
  bool is_changed_ = false;
  PathBuffer buffer_;
  /// Where the shown path starts and ends in the buffer.
  std::size_t start_ = 0;
  std::size_t size_ = 0;
};

/// The slow half of with_path, apart so that its buffer stays off most stacks.
template <class Call, class Ours>
__attribute__((noinline)) auto with_resolved(int directory, const char* path, Call call,
                                             Ours ours) {
  const Path resolved(directory, path);
  if (resolved.error() != 0) return fail<decltype(call(path))>(static_cast<int>(-resolved.error()));
  return resolved.is_ours() ? ours(resolved) : call(resolved.real());
}

/// Gives a Path that is ours to `ours`, and any other path to `call`.
template <class Call, class Ours>
auto with_path(int directory, const char* path, Call call, Ours ours) {
  return may_be_ours(path) ? with_resolved(directory, path, call, ours) : call(path);
}

/// For functions that need nothing but the real path.
template <class Call>
auto with_path(int directory, const char* path, Call call) {
  return with_path(directory, path, call, [&](const Path& ours) { return call(ours.real()); });
}

/// What one of the tree's files holds, as a string. Gives a negated errno on failure.
long read_tree_file(const char* real, std::span<char> text);

}  // namespace shim
