#include "netlink.hpp"

#include <linux/netlink.h>

#include <algorithm>
#include <cstring>

#include "device.hpp"
#include "ibacm.hpp"
#include "reading.hpp"
#include "route_netlink.hpp"

// libc's fortified names.
extern "C" [[noreturn]] void __chk_fail();

namespace shim {
namespace {

using ibtwin::host::FileKind;

/// The kernel's port is 0.
void give_address(void* address, socklen_t* size, std::uint32_t port) {
  if (address == nullptr || size == nullptr) return;
  const sockaddr_nl ours{.nl_family = AF_NETLINK, .nl_pid = port};
  std::memcpy(address, &ours, std::min<std::size_t>(*size, sizeof ours));
  *size = sizeof ours;
}

long send_to_netlink(int fd, std::span<const iovec> parts) {
  std::array<std::uint8_t, protocol::max_inline> request;
  std::size_t size = 0;
  for (const iovec& part : parts) {
    if (part.iov_len > request.size() - size) return -EMSGSIZE;
    std::copy_n(static_cast<const std::uint8_t*>(part.iov_base), part.iov_len,
                request.data() + size);
    size += part.iov_len;
  }
  return size == 0 ? -ENODATA : write_device(fd, identify(fd), request.data(), size);
}

}  // namespace

bool is_netlink(int fd) {
  const Identity identity = identify(fd);
  return identity.is_device() && identity.file == FileKind::netlink;
}

bool has_netlink_answer(int fd) { return has_route_answer(fd) || is_netlink(fd); }

long receive_from_netlink(int fd, msghdr& message, int flags) {
  // No answer is longer.
  decltype(protocol::Slot::bytes) answer;
  const long size = is_netlink(fd)
                        ? read_device(fd, identify(fd), answer.data(), answer.size(), flags)
                        : take_route_answer(fd, answer, flags);
  if (size < 0) return size;
  Bytes rest = Bytes(answer).first(size);
  for (const iovec& part : std::span(message.msg_iov, message.msg_iovlen)) {
    const std::size_t count = std::min(part.iov_len, rest.size());
    std::copy_n(rest.data(), count, static_cast<std::uint8_t*>(part.iov_base));
    rest = rest.subspan(count);
  }
  give_address(message.msg_name, &message.msg_namelen, 0);
  message.msg_controllen = 0;
  message.msg_flags = rest.empty() ? 0 : MSG_TRUNC;
  return (flags & MSG_TRUNC) != 0 ? size : size - std::ssize(rest);
}

}  // namespace shim

using shim::is_netlink;
using shim::to_libc;

IBTWIN_EXPORT int socket(int family, int type, int protocol) noexcept {
  if (family != AF_NETLINK || protocol != NETLINK_RDMA)
    return IBTWIN_NEXT(socket)(family, type, protocol);
  // Never the real one, which would show real hardware.
  const long fd = shim::open_device("/netlink", O_RDWR | (type & (SOCK_CLOEXEC | SOCK_NONBLOCK)));
  return to_libc(fd == -ENODEV ? -EPROTONOSUPPORT : fd);
}

IBTWIN_EXPORT int bind(int fd, const sockaddr* address, socklen_t size) noexcept {
  if (shim::is_ibacm_socket(address, size))
    return shim::at_ibacm_socket(SYS_bind, fd, address, size);
  return is_netlink(fd) ? 0 : IBTWIN_NEXT(bind)(fd, address, size);
}

IBTWIN_EXPORT int setsockopt(int fd, int level, int name, const void* value,
                             socklen_t size) noexcept {
  return is_netlink(fd) ? 0 : IBTWIN_NEXT(setsockopt)(fd, level, name, value, size);
}

IBTWIN_EXPORT int getsockname(int fd, sockaddr* address, socklen_t* size) noexcept {
  if (!is_netlink(fd)) return IBTWIN_NEXT(getsockname)(fd, address, size);
  shim::give_address(address, size, getpid());
  return 0;
}

IBTWIN_EXPORT ssize_t sendmsg(int fd, const msghdr* message, int flags) {
  if (!is_netlink(fd)) {
    const ssize_t sent = IBTWIN_NEXT(sendmsg)(fd, message, flags);
    if (sent > 0) shim::note_route_request(fd, {message->msg_iov, message->msg_iovlen}, sent);
    return sent;
  }
  return to_libc<ssize_t>(shim::send_to_netlink(fd, {message->msg_iov, message->msg_iovlen}));
}

IBTWIN_EXPORT ssize_t sendto(int fd, const void* buffer, size_t size, int flags,
                             const sockaddr* address, socklen_t address_size) {
  const iovec all{const_cast<void*>(buffer), size};
  if (!is_netlink(fd)) {
    const ssize_t sent = IBTWIN_NEXT(sendto)(fd, buffer, size, flags, address, address_size);
    if (sent > 0) shim::note_route_request(fd, {&all, 1}, sent);
    return sent;
  }
  return to_libc<ssize_t>(shim::send_to_netlink(fd, {&all, 1}));
}

IBTWIN_EXPORT ssize_t send(int fd, const void* buffer, size_t size, int flags) {
  if (is_netlink(fd)) return sendto(fd, buffer, size, flags, nullptr, 0);
  const iovec all{const_cast<void*>(buffer), size};
  const ssize_t sent = IBTWIN_NEXT(send)(fd, buffer, size, flags);
  if (sent > 0) shim::note_route_request(fd, {&all, 1}, sent);
  return sent;
}

IBTWIN_EXPORT ssize_t recvfrom(int fd, void* buffer, size_t size, int flags, sockaddr* address,
                               socklen_t* address_size) {
  if (!shim::has_netlink_answer(fd))
    return IBTWIN_NEXT(recvfrom)(fd, buffer, size, flags, address, address_size);
  iovec all{buffer, size};
  msghdr message{.msg_iov = &all, .msg_iovlen = 1};
  const long result = shim::receive_from_netlink(fd, message, flags);
  if (result >= 0) shim::give_address(address, address_size, 0);
  return to_libc<ssize_t>(result);
}

IBTWIN_EXPORT ssize_t recv(int fd, void* buffer, size_t size, int flags) {
  return shim::has_netlink_answer(fd) ? recvfrom(fd, buffer, size, flags, nullptr, nullptr)
                                      : IBTWIN_NEXT(recv)(fd, buffer, size, flags);
}

IBTWIN_EXPORT ssize_t __recv_chk(int fd, void* buffer, size_t size, size_t room, int flags) {
  if (size > room) __chk_fail();
  return recv(fd, buffer, size, flags);
}

IBTWIN_EXPORT ssize_t __recvfrom_chk(int fd, void* buffer, size_t size, size_t room, int flags,
                                     sockaddr* address, socklen_t* address_size) {
  if (size > room) __chk_fail();
  return recvfrom(fd, buffer, size, flags, address, address_size);
}
