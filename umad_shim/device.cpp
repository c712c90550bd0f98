#include "device.hpp"

#include <rdma/ib_user_mad.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "buffers.hpp"
#include "rdma_cm.hpp"
#include "reading.hpp"
#include "uverbs.hpp"
#include "writing.hpp"

namespace shim {
namespace {

using ibtwin::host::FileKind;
using protocol::Opcode;

/// Each call has its own errno for a device that has been removed.
long result_of(long result, int error_after_removal) {
  if (result != -ENODEV) return result;
  report_loss();
  // OpenSM retries a failed read at once and for ever, so all but the first few take a while.
  static constinit std::atomic<unsigned> failures;
  timespec pause{.tv_sec = 0, .tv_nsec = 10'000'000};
  if (++failures > 100) sys(SYS_nanosleep, &pause, &pause);
  return -error_after_removal;
}

long await_open(int socket, const ibtwin::host::FileRules& rules) {
  if (rules.open_may_sleep && await_socket(socket) == -EINTR) return -EINTR;
  Owned memfd;
  // A reply that stays in the socket keeps it readable, as a file without a poll method is.
  const long result = receive_reply(socket, {}, &memfd, rules.has_poll ? 0 : MSG_PEEK);
  if (result < 0) return result;
  return memfd ? -Link(socket, identify(socket), std::move(memfd)).error() : -EMFILE;
}

void close_on_cancel(void* socket) { sys(SYS_close, *static_cast<int*>(socket)); }

/// Closes the socket if it fails. It is apart from its caller because the handler uses setjmp.
__attribute__((noinline)) long finish_open(int socket, const Identity& identity) {
  volatile long result = name_socket(socket, identity);
  // Without exceptions no destructor runs at a cancellation, but this handler does.
  pthread_cleanup_push(close_on_cancel, &socket);
  if (result >= 0) result = await_open(socket, identity.rules());
  pthread_cleanup_pop(result < 0 ? 1 : 0);
  return result;
}

enum class Attempt : std::uint8_t { first, after_wakeup, last };

long read_now(int fd, const Identity& identity, void* buffer, std::size_t room, int flags,
              Attempt attempt) {
  const Link link(fd, identity);
  if (link.error() != 0) return -link.error();
  if (room < link->state.limits.min_read) return -EINVAL;
  if (attempt == Attempt::first && link->state.reads_may_fail != 0) {
    if (const int error = link.call({.opcode = Opcode::check_read}).error) return -error;
  }
  if (attempt == Attempt::last) finish_writes(link);
  spin_for_message(link);
  const long result =
      ((flags & MSG_PEEK) != 0 ? peek_at_message : take_message)(link, buffer, room);
  // A wakeup ends the sleep of only one reader, and may stand for several messages.
  if (attempt == Attempt::after_wakeup && link->unread.load().any())
    link.call({.opcode = Opcode::sync});
  return result;
}

}  // namespace

long await_socket(int socket, int flags) {
  const KeptErrno kept;
  char byte = 0;
  const ssize_t size = IBTWIN_NEXT(recv)(socket, &byte, 1, MSG_PEEK | (flags & MSG_DONTWAIT));
  if (size > 0) return 0;
  return size == 0 || errno == ECONNRESET ? -ENODEV : -errno;
}

long open_device(const char* path, int flags) {
  const std::string_view name = std::strrchr(path, '/') + 1;
  const auto& kinds = ibtwin::host::file_rules;
  const auto* rules =
      std::ranges::find_if(kinds, [&](const auto& kind) { return name.starts_with(kind.name); });
  if (rules == kinds.end()) return -ENODEV;
  Identity identity{.kind = Kind::device,
                    .file = static_cast<FileKind>(rules - kinds.begin()),
                    .access = static_cast<std::uint8_t>(flags & O_ACCMODE)};
  std::strncpy(identity.path.data(), path, identity.path.size() - 1);
  const protocol::Open open{.kind = static_cast<std::uint32_t>(identity.file),
                            .index = static_cast<std::uint32_t>(
                                std::strtoul(name.data() + rules->name.size(), nullptr, 10)),
                            .may_sleep = (flags & O_NONBLOCK) == 0 ? 1U : 0U};
  const int socket = start(Opcode::open_device, &open, sizeof open).release();
  if (socket < 0) return socket;
  if (const long result = finish_open(socket, identity); result < 0) return result;
  if (identity.file == FileKind::uverbs) return open_uverbs(Owned(socket), flags);
  if ((flags & O_NONBLOCK) != 0) sys(SYS_fcntl, socket, F_SETFL, O_NONBLOCK);
  if ((flags & O_CLOEXEC) == 0) sys(SYS_fcntl, socket, F_SETFD, 0);
  return socket;
}

long read_device(int fd, const Identity& identity, void* buffer, std::size_t size, int flags) {
  pthread_testcancel();
  if (identity.access == O_WRONLY) return -EBADF;
  announce_read(fd, buffer, size);
  long result = read_now(fd, identity, buffer, size, flags, Attempt::first);
  while (result == nothing_yet) {
    result = await_socket(fd, flags);
    if (result == 0) {
      result = read_now(fd, identity, buffer, size, flags, Attempt::after_wakeup);
    } else if (result == -EAGAIN) {
      result = read_now(fd, identity, buffer, size, flags, Attempt::last);
      if (result == nothing_yet) return -EAGAIN;
    }
  }
  WriteUnderWay::await_all();
  return result_of(result, identity.rules().error_after_removal);
}

long post_to_device(int fd, const void* buffer, std::size_t size) {
  if (known_device(fd) == 0) return 0;
  pthread_testcancel();
  const WriteUnderWay under_way;
  const auto error = post_write(Link(fd), {static_cast<const std::uint8_t*>(buffer), size});
  if (!error) return 0;
  announce_write(fd, buffer, size);
  return *error == 0 ? static_cast<long>(size) : result_of(-*error, EIO);
}

long write_device(int fd, const Identity& identity, const void* buffer, std::size_t size) {
  pthread_testcancel();
  if (identity.kind == Kind::uverbs) return write_uverbs(fd, buffer, size);
  if (identity.access == O_RDONLY) return -EBADF;
  if (identity.file == FileKind::rdma_cm) return write_rdma_cm(fd, identity, buffer, size);
  announce_write(fd, buffer, size);
  const WriteUnderWay under_way;
  const int error =
      call_write(Link(fd, identity), {static_cast<const std::uint8_t*>(buffer), size});
  return error == 0 ? static_cast<long>(size)
                    : result_of(-error, identity.rules().error_after_removal);
}

long control_device(int fd, const Identity& identity, unsigned request, void* argument) {
  if (_IOC_TYPE(request) != IB_IOCTL_MAGIC) return -ENOTTY;
  const bool gives_result = (_IOC_DIR(request) & _IOC_READ) != 0;
  const std::span bytes(static_cast<std::uint8_t*>(argument),
                        std::min<std::size_t>(_IOC_SIZE(request), protocol::max_inline));
  const Link link(fd, identity);
  Call call{.opcode = Opcode::ioctl, .number = request, .payload = bytes};
  if (gives_result) call.room = bytes;
  const bool may_be_good = !gives_result || is_writable(argument, bytes.size());
  int error = may_be_good ? link.call(call).error : EFAULT;
  // The file decides whether a bad argument matters, since it may not know the request at all.
  if (error == EFAULT) error = link.call({.opcode = Opcode::ioctl, .number = request}).error;
  // Linux's two registration calls, which are those that give a result, say EPIPE.
  return result_of(-error, gives_result ? EPIPE : EINVAL);
}

}  // namespace shim
