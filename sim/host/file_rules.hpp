// Linux's rules for reading, writing and polling each kind of device file. The preload library
// applies them too, so this header needs nothing but libc.
#pragma once

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ibtwin::host {

/// An index into `file_rules`.
enum class FileKind : std::uint8_t { umad, issm, uverbs, netlink, rdma_cm };

struct FileRules {
  /// Its name in /dev/infiniband, without the number.
  std::string_view name;
  /// Whether open() sleeps while another program holds the file, unless it has O_NONBLOCK.
  bool open_may_sleep = false;
  /// A driver without a poll method is always ready, and epoll refuses its files.
  bool has_poll = true;
  /// What read() and write() give once the device has been removed.
  int error_after_removal = EIO;
};

inline constexpr std::array<FileRules, 5> file_rules{{
    {.name = "umad"},
    {.name = "issm", .open_may_sleep = true, .has_poll = false, .error_after_removal = EINVAL},
    {.name = "uverbs"},
    // It has no path: socket() opens it.
    {.name = "netlink"},
    {.name = "rdma_cm"},
}};

constexpr const FileRules& rules_of(FileKind kind) {
  return file_rules[static_cast<std::size_t>(kind)];
}

/// The sizes below which an open file refuses a call with EINVAL, before it looks at the buffer.
struct SizeLimits {
  /// For a file that cannot be read, or cannot be written.
  static constexpr std::uint32_t never = UINT32_MAX;

  /// Checked before a read waits for a message.
  std::uint32_t min_read = never;
  /// The least room into which a read copies the start of a message that does not fit.
  std::uint32_t min_partial_read = never;
  std::uint32_t min_write = never;
};

/// What a read does with the oldest message. The message stays queued unless `error` is 0.
struct ReadOutcome {
  std::size_t bytes_to_copy = 0;
  int error = 0;
};

constexpr ReadOutcome read_outcome(const SizeLimits& limits, std::size_t message_size,
                                   std::size_t room) {
  if (room >= message_size) return {.bytes_to_copy = message_size};
  if (room < limits.min_partial_read) return {.error = EINVAL};
  // The header tells the program how much room to offer next time.
  return {.bytes_to_copy = limits.min_partial_read, .error = ENOSPC};
}

}  // namespace ibtwin::host
