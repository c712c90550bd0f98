// Sockets of the family NETLINK_RDMA. Each is a device file that has no path.
#pragma once

#include <sys/socket.h>

namespace shim {

bool is_netlink(int fd);
/// Whether the next datagram is the shim's to give. On a socket of NETLINK_ROUTE only some are.
bool has_netlink_answer(int fd);
/// Gives a size or a negated errno.
long receive_from_netlink(int fd, msghdr& message, int flags);

}  // namespace shim
