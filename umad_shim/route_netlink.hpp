// NETLINK_ROUTE, over which `ip` and libnl list interfaces and addresses.
//
// The socket is the kernel's, and so are all answers about the machine's own interfaces. Ours go in
// before the end of a dump, or take the place of the kernel's "no such device".
#pragma once

#include <sys/uio.h>

#include <cstdint>
#include <span>

namespace shim {

/// After `size` bytes have been sent on any socket.
void note_route_request(int fd, std::span<const iovec> parts, std::size_t size);

/// Makes no system call unless that descriptor has asked for interfaces or addresses.
bool has_route_answer(int fd);
/// Needs one. Gives its size. The flags are recv()'s.
long take_route_answer(int fd, std::span<std::uint8_t> into, int flags);

}  // namespace shim
