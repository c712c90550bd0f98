// System calls on /dev/infiniband/umadN and issmN. Each gives a result or a negated errno.
#pragma once

#include <cstddef>

#include "reading.hpp"

namespace shim {

long open_device(const char* path, int flags);
long read_device(int fd, const Identity& identity, void* buffer, std::size_t size);
long write_device(int fd, const Identity& identity, const void* buffer, std::size_t size);
long control_device(int fd, const Identity& identity, unsigned request, void* argument);

// For a descriptor that has not been identified: see trust.hpp. False or ask_kernel means that it
// has to be.
bool write_on_trust(int fd, const void* buffer, std::size_t size);
Readiness poll_on_trust(int fd, std::int64_t& patience);

}  // namespace shim
