#include "device.hpp"

#include <rdma/ib_user_mad.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <cstdlib>
#include <cstring>

#include "channel.hpp"

namespace shim {
namespace {

using protocol::Delivery;
using protocol::Verb;

constexpr std::size_t mad_size = 256;
/// No message has this size.
constexpr long nothing_yet = 0;

/// OpenSM retries a failed read at once and for ever, so all but the first few take a while.
long removed(int error) {
  static constinit std::atomic<unsigned> failures;
  report_loss();
  timespec pause{.tv_sec = 0, .tv_nsec = 10'000'000};
  if (++failures > 100) sys(SYS_nanosleep, &pause, &pause);
  return -error;
}

/// Each call has its own errno for a device that has been removed.
long result_of(protocol::Reply reply, int when_removed) {
  return reply.error == ENODEV ? removed(when_removed) : -reply.error;
}

/// The reply stays in the socket, which therefore polls readable as issm does.
long await_issm(int socket) {
  const KeptErrno kept;
  protocol::Reply reply{.error = ENODEV};
  // Through libc, so that a signal or a cancellation ends the wait.
  if (recv(socket, &reply, sizeof reply, MSG_PEEK) < 0 && errno == EINTR) return -EINTR;
  return -reply.error;
}

long await_umad(int socket) {
  Owned memfd;
  const long result = receive_reply(socket, {}, &memfd);
  if (result < 0) return result;
  return memfd ? Link(socket, identify(socket), std::move(memfd)).error() : -EMFILE;
}

void close_on_cancel(void* socket) { sys(SYS_close, *static_cast<int*>(socket)); }

/// Copies the start of the first message, and leaves it where it is.
long copy_message(int fd, const Delivery& delivery, void* buffer, std::size_t size) {
  const bool is_attached = delivery.size > protocol::max_inline && size == delivery.size;
  Delivery skipped;
  std::array<iovec, 2> parts{{{&skipped, sizeof skipped}, {buffer, is_attached ? 0 : size}}};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  protocol::Attachment attachment;
  if (is_attached) attachment.lend_to(message);
  const long result = sys(SYS_recvmsg, fd, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (result < 0 || !is_attached) return result;
  const Owned memfd(attachment.received(message));
  if (!memfd) return -ENOMEM;
  return sys(SYS_pread64, *memfd, buffer, size, 0L) == static_cast<long>(size) ? 0 : -EFAULT;
}

/// With the reader's lock held.
long take_message(const Link& link, void* buffer, std::size_t room) {
  constexpr std::uint32_t low_water = 16;
  Delivery delivery;
  const long peeked = sys(SYS_recvfrom, link.fd(), &delivery, sizeof delivery,
                          MSG_PEEK | MSG_DONTWAIT, nullptr, nullptr);
  if (peeked != sizeof delivery) return peeked == -EAGAIN ? nothing_yet : -EIO;

  const std::size_t first_segment = link->header_size + mad_size;
  const bool fits = room >= delivery.size;
  if (!fits) {
    const protocol::ShortRead attempt{.message = delivery,
                                      .room = static_cast<std::uint32_t>(room)};
    link.call(Verb::short_read, &attempt, sizeof attempt);
  }
  if (!fits && room < first_segment) return -EINVAL;
  const long copied =
      copy_message(link.fd(), delivery, buffer, fits ? delivery.size : first_segment);
  if (copied < 0) return copied;
  if (!fits) return -ENOSPC;

  // Before the socket runs dry, or the file would look empty for a moment.
  if (link->arrived != link->delivered && link->delivered - delivery.sequence <= low_water) {
    link.call(Verb::refill);
  }
  sys(SYS_recvfrom, link.fd(), nullptr, 0, MSG_DONTWAIT, nullptr, nullptr);
  link->read = delivery.sequence + 1;
  return delivery.size;
}

long read_now(int fd, const Identity& identity, void* buffer, std::size_t room) {
  const Link link(fd, identity);
  if (link.error() == -ENOMEM) return -ENOMEM;
  if (link.error() == 0 && room < link->header_size) return -EINVAL;
  if (link.error() != 0 || has_hung_up(fd)) return removed(EIO);
  if (link->reads_may_fail != 0) {
    if (const int error = link.call(Verb::check_read).error) return -error;
  }
  // Fails only in a signal handler that has interrupted this thread's own read.
  if (take(link->reader) != 0) return -EINTR;
  const long result = take_message(link, buffer, room);
  pthread_mutex_unlock(&link->reader);
  return result;
}

protocol::Reply write_attached(const Link& link, const void* buffer, std::size_t size) {
  const Owned memfd(
      size > protocol::max_write ? -1 : sys(SYS_memfd_create, "ibtwin-write", MFD_CLOEXEC));
  if (!memfd) return {.error = ENOMEM};
  const long written = sys(SYS_write, *memfd, buffer, size);
  if (written < 0 && written != -EFAULT) return {.error = ENOMEM};
  if (written != static_cast<long>(size)) return {.error = EFAULT};
  return link.call(Verb::write, nullptr, 0, *memfd);
}

/// False for memory that cannot be written.
bool store(std::uint32_t* place, std::uint32_t value) {
  const iovec from{&value, sizeof value};
  const iovec to{place, sizeof value};
  const long result = sys(SYS_process_vm_writev, sys(SYS_getpid), &from, 1L, &to, 1L, 0L);
  if (result == -EFAULT) return false;
  if (result < 0) *place = value;  // A sandbox has refused the call.
  return true;
}

template <class Request>
long register_agent(const Link& link, Verb verb, void* argument) {
  auto* request = static_cast<Request*>(argument);
  const protocol::Reply reply = link.call(verb, request, sizeof *request);
  if constexpr (std::is_same_v<Request, ib_user_mad_reg_req2>) {
    // With this error, the value is what the flags have become.
    if (reply.error == EINVAL && reply.value != 0 && reply.value != request->flags &&
        !store(&request->flags, reply.value)) {
      return -EFAULT;
    }
  }
  if (reply.error != 0 || store(&request->id, reply.value)) return result_of(reply, EPIPE);
  link.call(Verb::unregister_agent, &reply.value, sizeof reply.value);
  return -EFAULT;
}

}  // namespace

long open_device(const char* path, int flags) {
  const char* name = std::strrchr(path, '/') + 1;
  const bool is_issm = name[0] == 'i';
  const auto index = static_cast<std::uint32_t>(std::strtoul(name + 4, nullptr, 10));
  int socket = start({.verb = is_issm ? Verb::open_issm : Verb::open_umad,
                      .index = index,
                      .no_wait = (flags & O_NONBLOCK) != 0 ? 1U : 0U})
                   .release();
  if (socket < 0) return socket;

  Identity identity{.kind = is_issm ? Kind::issm : Kind::umad,
                    .access = static_cast<std::uint8_t>(flags & O_ACCMODE)};
  std::strncpy(identity.path.data(), path, identity.path.size() - 1);
  volatile long result = name_socket(socket, identity);
  // Without exceptions no destructor runs at a cancellation, but this handler does.
  pthread_cleanup_push(close_on_cancel, &socket);
  if (result >= 0) result = is_issm ? await_issm(socket) : await_umad(socket);
  pthread_cleanup_pop(result < 0 ? 1 : 0);
  if (result < 0) return result;
  if ((flags & O_NONBLOCK) != 0) sys(SYS_fcntl, socket, F_SETFL, O_NONBLOCK);
  if ((flags & O_CLOEXEC) == 0) sys(SYS_fcntl, socket, F_SETFD, 0);
  return socket;
}

long read_device(int fd, const Identity& identity, void* buffer, std::size_t size) {
  pthread_testcancel();
  if (identity.access == O_WRONLY) return -EBADF;
  if (identity.kind == Kind::issm) return -EINVAL;
  while (true) {
    const long result = read_now(fd, identity, buffer, size);
    if (result != nothing_yet) return result;
    // Waiting in libc on the program's own descriptor gets O_NONBLOCK, SA_RESTART and
    // cancellation right.
    const KeptErrno kept;
    char byte = 0;
    if (recv(fd, &byte, 1, MSG_PEEK) < 0 && errno != ECONNRESET) return -errno;
  }
}

long write_device(int fd, const Identity& identity, const void* buffer, std::size_t size) {
  constexpr std::size_t rmpp_header_end = 36;
  pthread_testcancel();
  if (identity.access == O_RDONLY) return -EBADF;
  if (identity.kind == Kind::issm) return -EINVAL;
  const Link link(fd, identity);
  // Linux checks the size before it looks at the memory.
  if (link.error() == 0 && size < link->header_size + rmpp_header_end) return -EINVAL;
  const protocol::Reply reply = size > protocol::max_inline ? write_attached(link, buffer, size)
                                                            : link.call(Verb::write, buffer, size);
  return reply.error == 0 ? static_cast<long>(size) : result_of(reply, EIO);
}

long control_device(int fd, const Identity& identity, unsigned request, void* argument) {
  if (identity.kind != Kind::umad) return -ENOTTY;
  const Link link(fd, identity);
  switch (request) {
    case IB_USER_MAD_ENABLE_PKEY: return result_of(link.call(Verb::enable_pkey), EINVAL);
    case IB_USER_MAD_REGISTER_AGENT:
      return register_agent<ib_user_mad_reg_req>(link, Verb::register_agent, argument);
    case IB_USER_MAD_REGISTER_AGENT2:
      return register_agent<ib_user_mad_reg_req2>(link, Verb::register_agent2, argument);
    case IB_USER_MAD_UNREGISTER_AGENT:
      return result_of(link.call(Verb::unregister_agent, argument, sizeof(std::uint32_t)), EINVAL);
    default: return -ENOTTY;
  }
}

}  // namespace shim
