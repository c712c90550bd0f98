// Sparing a tight loop two of its three questions about what a descriptor is.
//
// A read always asks the kernel, so that no program gets another file's data. Its answer serves the
// thread's next poll and next SMP too, for microseconds, unless libc has closed or made one of our
// descriptors since. An SMP is not meant for any other kind of file.
#pragma once

#include "channel.hpp"

namespace shim {

enum class Use : std::uint8_t { poll, write };

/// After a read that gave a message.
void trust(const Link& link, const Identity& identity);

struct Trusted {
  int fd = -1;
  std::uint32_t inode = 0;
  unsigned changes = 0;
  /// The server renews its promise ten thousand times a second, which ends the trust.
  std::int64_t watched_until = 0;
  unsigned reads_in_a_row = 0;
  std::array<bool, 2> is_spent{};

  [[nodiscard]] bool holds_for(const Link& link) const {
    return link.is_watched() && link->watched_until == watched_until;
  }
};

/// Null unless the descriptor may be taken for that umad file, this once.
const Trusted* spend_trust(int fd, Use use);

}  // namespace shim
