// Carrying a write on a umad file to the server.
#pragma once

#include "channel.hpp"

namespace shim {

/// The error is the one that Linux would give, or ENODEV if the device has gone.
protocol::Reply submit(const Link& link, const void* buffer, std::size_t size);

/// For a file that is being attended. False unless the write cannot fail and is in the ring.
bool post(const Link& link, const void* buffer, std::size_t size);

}  // namespace shim
