#include "device.hpp"

#include <rdma/ib_user_mad.h>
#include <sys/uio.h>

#include <cstdlib>
#include <cstring>

#include "attribute.hpp"
#include "reading.hpp"
#include "trust.hpp"
#include "writing.hpp"

namespace shim {
namespace {

using protocol::Opcode;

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

long read_now(int fd, const Identity& identity, void* buffer, std::size_t room) {
  const Link link(fd, identity);
  if (link.error() == -ENOMEM) return -ENOMEM;
  if (link.error() != 0) return removed(EIO);
  if (room < link->header_size) return -EINVAL;
  trust(link, identity);
  const long result = take_message(link, buffer, room);
  if (result == nothing_yet) use_socket(link);
  return result == -ENODEV && has_hung_up(fd) ? removed(EIO) : result;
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
long register_agent(const Link& link, Opcode opcode, void* argument) {
  auto* request = static_cast<Request*>(argument);
  const protocol::Reply reply = link.call(opcode, request, sizeof *request);
  if constexpr (std::is_same_v<Request, ib_user_mad_reg_req2>) {
    // With this error, the value is what the flags have become.
    if (reply.error == EINVAL && reply.value != 0 && reply.value != request->flags &&
        !store(&request->flags, reply.value)) {
      return -EFAULT;
    }
  }
  if (reply.error != 0 || store(&request->id, reply.value)) return result_of(reply, EPIPE);
  link.call(Opcode::unregister_agent, &reply.value, sizeof reply.value);
  return -EFAULT;
}

}  // namespace

long open_device(const char* path, int flags) {
  const char* name = std::strrchr(path, '/') + 1;
  const bool is_issm = name[0] == 'i';
  const auto index = static_cast<std::uint32_t>(std::strtoul(name + 4, nullptr, 10));
  int socket = start({.opcode = is_issm ? Opcode::open_issm : Opcode::open_umad,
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
  distrust_attributes();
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
  distrust_attributes();
  if (identity.access == O_RDONLY) return -EBADF;
  if (identity.kind == Kind::issm) return -EINVAL;
  const Link link(fd, identity);
  // Linux checks the size before it looks at the memory.
  if (link.error() == 0 && size < link->header_size + rmpp_header_end) return -EINVAL;
  if (link.error() == 0) trust(link, identity);
  const protocol::Reply reply = submit(link, buffer, size);
  return reply.error == 0 ? static_cast<long>(size) : result_of(reply, EIO);
}

bool write_on_trust(int fd, const void* buffer, std::size_t size) {
  const auto inode = trusted_inode(fd);
  if (!inode) return false;
  pthread_testcancel();
  distrust_attributes();
  const Link link(fd, *inode);
  return is_still_trusted(link) && post(link, buffer, size);
}

Readiness poll_on_trust(int fd, std::int64_t& patience) {
  const auto inode = trusted_inode(fd);
  if (!inode) return Readiness::ask_kernel;
  const Link link(fd, *inode);
  return is_still_trusted(link) ? await_on_ring(link, patience) : Readiness::ask_kernel;
}

long control_device(int fd, const Identity& identity, unsigned request, void* argument) {
  if (identity.kind != Kind::umad) return -ENOTTY;
  const Link link(fd, identity);
  switch (request) {
    case IB_USER_MAD_ENABLE_PKEY: return result_of(link.call(Opcode::enable_pkey), EINVAL);
    case IB_USER_MAD_REGISTER_AGENT:
      return register_agent<ib_user_mad_reg_req>(link, Opcode::register_agent, argument);
    case IB_USER_MAD_REGISTER_AGENT2:
      return register_agent<ib_user_mad_reg_req2>(link, Opcode::register_agent2, argument);
    case IB_USER_MAD_UNREGISTER_AGENT:
      return result_of(link.call(Opcode::unregister_agent, argument, sizeof(std::uint32_t)),
                       EINVAL);
    default: return -ENOTTY;
  }
}

}  // namespace shim
