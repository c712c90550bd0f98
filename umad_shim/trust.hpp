// Sparing a busy thread most of its questions to the kernel.
//
// What the kernel has said about a descriptor or a page stays good until the server renews its
// promise, which it does every 0.1 ms. A read still asks about its descriptor each time, so that no
// program gets another file's data. An SMP is not meant for any other kind of file.
#pragma once

#include <optional>

#include "channel.hpp"

namespace shim {

/// After the kernel has said that the descriptor is that umad file.
void trust(const Link& link, const Identity& identity);

/// The inode of the umad file that the descriptor was, unless libc has closed one of ours since.
std::optional<std::uint32_t> trusted_inode(int fd);

/// Names the time for which answers stay good. Zero unless this thread has been busy with the file.
std::int64_t term_of_trust(const Link& link);

/// Whether the descriptor has been asked about within this term.
bool is_still_trusted(const Link& link);

}  // namespace shim
