// The calls that give an open file another number, or take one away: see identity.hpp.
#include <linux/close_range.h>
#include <sys/socket.h>

#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "identity.hpp"
#include "libc.hpp"
#include "libibumad_reads.hpp"
#include "netlink.hpp"
#include "uverbs.hpp"

namespace shim {
namespace {

int copied(int original, int copy) {
  if (copy < 0 || is_known_foreign(original)) return copy;
  forget(copy);
  copy_uverbs(original, copy);
  return copy;
}

/// Makes a call that closes or replaces those numbers.
template <class Call>
auto closing(long first, long last, Call call) {
  forget_devices(static_cast<unsigned>(first), static_cast<unsigned>(last));
  close_uverbs(static_cast<unsigned>(first), static_cast<unsigned>(last));
  const auto result = call();
  forget_devices(static_cast<unsigned>(first), static_cast<unsigned>(last));
  return result;
}

template <class Call>
int replacing(int original, int copy, Call call) {
  if (original == copy) return call();
  return copied(original, static_cast<int>(closing(copy, copy, call)));
}

int control(decltype(&fcntl) next, int fd, int command, void* argument) {
  const int result = next(fd, command, argument);
  if (command == F_DUPFD || command == F_DUPFD_CLOEXEC) return copied(fd, result);
  if (command != F_GETFL || result < 0) return result;
  const Identity identity = identify(fd);
  return identity.kind == Kind::foreign ? result : (result & ~O_ACCMODE) | identity.access;
}

/// Negative for a stream that has none.
int descriptor_of(FILE* stream) {
  const KeptErrno kept;
  return is_null(stream) ? -1 : fileno_unlocked(stream);
}

void forget_received(msghdr& message) {
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
       part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t end = sizeof(int); CMSG_LEN(end) <= part->cmsg_len; end += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(part) + end - sizeof fd, sizeof fd);
      forget(fd);
    }
  }
}

}  // namespace
}  // namespace shim

using shim::closing;

IBTWIN_EXPORT int close(int fd) {
  if (fd == shim::held_value_fd) return shim::to_libc(shim::close_held_value());
  return closing(fd, fd, [&] { return IBTWIN_NEXT(close)(fd); });
}

IBTWIN_EXPORT int fclose(FILE* stream) {
  const int fd = shim::descriptor_of(stream);
  return closing(fd, fd, [&] { return IBTWIN_NEXT(fclose)(stream); });
}

// A shim that is built with an older glibc than 2.34 must wrap these two in a newer one.
IBTWIN_EXPORT int close_range(unsigned first, unsigned last, int flags) noexcept {
  if ((flags & CLOSE_RANGE_CLOEXEC) != 0) return IBTWIN_NEXT(close_range)(first, last, flags);
  return closing(first, last, [&] { return IBTWIN_NEXT(close_range)(first, last, flags); });
}

IBTWIN_EXPORT void closefrom(int first) noexcept {
  closing(first, INT_MAX, [&] {
    IBTWIN_NEXT(closefrom)(first);
    return 0;
  });
}

IBTWIN_EXPORT int dup(int fd) noexcept { return shim::copied(fd, IBTWIN_NEXT(dup)(fd)); }
IBTWIN_EXPORT int dup2(int fd, int copy) noexcept {
  return shim::replacing(fd, copy, [&] { return IBTWIN_NEXT(dup2)(fd, copy); });
}
IBTWIN_EXPORT int dup3(int fd, int copy, int flags) noexcept {
  return shim::replacing(fd, copy, [&] { return IBTWIN_NEXT(dup3)(fd, copy, flags); });
}

// libuv and others close descriptors this way, to avoid a cancellation point.
IBTWIN_EXPORT long syscall(long number, ...) noexcept {
  va_list arguments;
  va_start(arguments, number);
  std::array<long, 6> words{};
  for (long& word : words) word = va_arg(arguments, long);
  va_end(arguments);
  const auto call = [&] {
    return IBTWIN_NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
  };
  switch (number) {
    case SYS_close: return closing(words[0], words[0], call);
    case __NR_close_range:
      return words[2] == CLOSE_RANGE_CLOEXEC ? call() : closing(words[0], words[1], call);
#ifdef SYS_dup2
    case SYS_dup2:
#endif
    case SYS_dup3: return closing(words[1], words[1], call);
    default: return call();
  }
}

IBTWIN_EXPORT int fcntl(int fd, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  return shim::control(IBTWIN_NEXT(fcntl), fd, command, argument);
}

IBTWIN_EXPORT int fcntl64(int fd, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  return shim::control(IBTWIN_NEXT(fcntl64), fd, command, argument);
}

IBTWIN_EXPORT ssize_t recvmsg(int socket, msghdr* message, int flags) {
  if (shim::has_netlink_answer(socket))
    return shim::to_libc<ssize_t>(shim::receive_from_netlink(socket, *message, flags));
  const ssize_t size = IBTWIN_NEXT(recvmsg)(socket, message, flags);
  if (size >= 0) shim::forget_received(*message);
  return size;
}
