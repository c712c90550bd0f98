// /dev/infiniband/uverbsN.
//
// The program's descriptor is the memfd that holds the queues, since UCX replaces mmap and would
// pass by a wrapper of it. Each such descriptor has a hidden one beside it, an ordinary device file
// that carries the commands, and the two are copied and closed together.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "libc.hpp"

namespace shim {

// These give a result or a negated errno.

/// Turns the device file that has just been opened into the program's descriptor.
long open_uverbs(Owned file, int flags);
long write_uverbs(int fd, const void* buffer, std::size_t size);

/// Makes no system call while the server is awake. False unless the write is a POST_SEND that
/// needs no answer.
bool ring_qp_doorbell(int fd, const void* buffer, std::size_t size);

/// An unused GID keeps its prefix in sysfs, but libibverbs knows one only by all its bits being 0.
/// This rewrites such an attribute's text, in a process that has opened a uverbs file.
void clear_unused_gid(std::string_view path, std::span<char> text);

/// After a descriptor has been copied, and before those numbers are closed.
void copy_uverbs(int original, int copy);
void close_uverbs(unsigned first, unsigned last);

}  // namespace shim
