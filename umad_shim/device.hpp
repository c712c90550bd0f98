// System calls on the files in /dev/infiniband. Each gives a result or a negated errno.
#pragma once

#include <cstddef>

#include "identity.hpp"

namespace shim {

/// Until the file is readable. Through libc, so that O_NONBLOCK, SA_RESTART and cancellation work.
long await_socket(int socket, int flags = 0);

long open_device(const char* path, int flags);
/// The flags are recv()'s.
long read_device(int fd, const Identity& identity, void* buffer, std::size_t size, int flags = 0);
long write_device(int fd, const Identity& identity, const void* buffer, std::size_t size);
long control_device(int fd, const Identity& identity, unsigned request, void* argument);

/// Makes no system call while the server spins. Gives 0 if the write cannot be posted.
long post_to_device(int fd, const void* buffer, std::size_t size);

}  // namespace shim
