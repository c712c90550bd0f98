// The calls that give an open file another number, or take one away. A close that passes by these
// is noticed all the same: see identity.hpp and trust.hpp.
#include <sys/socket.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "identity.hpp"
#include "libc.hpp"

namespace shim {
namespace {

int copied(int original, int copy) {
  note_close(copy);
  if (copy >= 0 && !is_known_foreign(original)) forget(copy);
  return copy;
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

IBTWIN_EXPORT int close(int fd) {
  const int result = IBTWIN_NEXT(close)(fd);
  shim::note_close(fd);
  return result;
}

IBTWIN_EXPORT int fclose(FILE* stream) {
  const int fd = shim::descriptor_of(stream);
  const int result = IBTWIN_NEXT(fclose)(stream);
  shim::note_close(fd);
  return result;
}

#if __GLIBC_PREREQ(2, 34)
IBTWIN_EXPORT int close_range(unsigned first, unsigned last, int flags) noexcept {
  const int result = IBTWIN_NEXT(close_range)(first, last, flags);
  shim::note_many_closes();
  return result;
}

IBTWIN_EXPORT void closefrom(int first) noexcept {
  IBTWIN_NEXT(closefrom)(first);
  shim::note_many_closes();
}
#endif

IBTWIN_EXPORT int dup(int fd) noexcept { return shim::copied(fd, IBTWIN_NEXT(dup)(fd)); }
IBTWIN_EXPORT int dup2(int fd, int copy) noexcept {
  return shim::copied(fd, IBTWIN_NEXT(dup2)(fd, copy));
}
IBTWIN_EXPORT int dup3(int fd, int copy, int flags) noexcept {
  return shim::copied(fd, IBTWIN_NEXT(dup3)(fd, copy, flags));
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
  const ssize_t size = IBTWIN_NEXT(recvmsg)(socket, message, flags);
  if (size >= 0) shim::forget_received(*message);
  return size;
}
