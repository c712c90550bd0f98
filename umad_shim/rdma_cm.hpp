// /dev/infiniband/rdma_cm. Every command is a write, which names the place for its response.
#pragma once

#include <cstddef>

#include "identity.hpp"

namespace shim {

/// Gives the size or a negated errno. A command that asks for an event may sleep, and be cancelled.
long write_rdma_cm(int fd, const Identity& identity, const void* buffer, std::size_t size);

}  // namespace shim
