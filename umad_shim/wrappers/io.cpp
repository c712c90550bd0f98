// Reading, writing and ioctl.
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <climits>
#include <cstdarg>
#include <cstdio>

#include "attribute.hpp"
#include "device.hpp"
#include "interfaces.hpp"
#include "libc.hpp"
#include "libibumad_reads.hpp"
#include "uverbs.hpp"

// libc's fortified names.
extern "C" [[noreturn]] void __chk_fail();

namespace shim {
namespace {

constexpr off_t file_position = -1;

/// What has to happen before libc may read from a descriptor that is no device.
long prepare_read(int fd, const Identity& identity, off_t offset) {
  if (identity.kind == Kind::attribute_writer) return -EBADF;
  if (identity.kind == Kind::uverbs) return -EINVAL;
  if (identity.kind != Kind::attribute) return 0;
  if (offset == file_position) offset = sys(SYS_lseek, fd, 0L, SEEK_CUR);
  return offset == 0 ? refresh_attribute(fd, identity) : 0;
}

template <class Call, class Device>
ssize_t read_with(int fd, off_t offset, Call call, Device device) {
  if (is_known_foreign(fd) || take_fresh_attribute(fd)) return call();
  const Identity identity = identify(fd);
  if (identity.is_device()) return to_libc<ssize_t>(device(identity));
  const long ready = prepare_read(fd, identity, offset);
  return ready < 0 ? to_libc<ssize_t>(ready) : call();
}

template <class Call>
ssize_t read_at(int fd, off_t offset, Call call) {
  return read_with(fd, offset, call, [](const Identity&) { return -ESPIPE; });
}

template <class Call, class Device>
ssize_t write_with(int fd, Call call, Device device) {
  if (is_known_foreign(fd)) return call();
  const Identity identity = identify(fd);
  if (identity.is_device() || identity.kind == Kind::uverbs)
    return to_libc<ssize_t>(device(identity));
  return identity.kind == Kind::attribute ? fail<ssize_t>(EBADF) : call();
}

/// The driver has no vectored calls, so Linux makes a call of each element.
template <class Transfer>
long each_element(const iovec* elements, int count, Transfer transfer) {
  if (count < 0 || count > IOV_MAX) return -EINVAL;
  if (count > 0 && is_null(elements)) return -EFAULT;
  long total = 0;
  for (int index = 0; index < count; ++index) {
    const iovec& element = elements[index];
    if (element.iov_len == 0) continue;
    const long result = transfer(element.iov_base, element.iov_len);
    if (result < 0) return total > 0 ? total : result;
    total += result;
    if (result != static_cast<long>(element.iov_len)) break;
  }
  return total;
}

/// stdio reads without passing a wrapper, so a rewind is the moment to refresh.
void before_seek(FILE* stream, off_t offset, int whence) {
  if (offset != 0 || whence != SEEK_SET) return;
  const KeptErrno kept;
  const int fd = fileno(stream);
  const Identity identity = identify(fd);
  if (identity.kind != Kind::attribute) return;
  std::fflush(stream);
  refresh_attribute(fd, identity);
}

}  // namespace
}  // namespace shim

using shim::Identity;

IBTWIN_EXPORT ssize_t read(int fd, void* buffer, size_t size) {
  if (fd == shim::held_value_fd) return shim::to_libc<ssize_t>(shim::read_held_value(buffer, size));
  return shim::read_with(
      fd, shim::file_position, [&] { return IBTWIN_NEXT(read)(fd, buffer, size); },
      [&](const Identity& identity) { return read_device(fd, identity, buffer, size); });
}

IBTWIN_EXPORT ssize_t readv(int fd, const iovec* elements, int count) {
  return shim::read_with(
      fd, shim::file_position, [&] { return IBTWIN_NEXT(readv)(fd, elements, count); },
      [&](const Identity& identity) {
        return shim::each_element(elements, count, [&](void* buffer, size_t size) {
          return read_device(fd, identity, buffer, size);
        });
      });
}

IBTWIN_EXPORT ssize_t pread(int fd, void* buffer, size_t size, off_t offset) {
  return shim::read_at(fd, offset, [&] { return IBTWIN_NEXT(pread)(fd, buffer, size, offset); });
}

IBTWIN_EXPORT ssize_t pread64(int fd, void* buffer, size_t size, off64_t offset) {
  return shim::read_at(fd, offset, [&] { return IBTWIN_NEXT(pread64)(fd, buffer, size, offset); });
}

IBTWIN_EXPORT ssize_t __read_chk(int fd, void* buffer, size_t size, size_t room) {
  if (size > room) __chk_fail();
  return read(fd, buffer, size);
}

IBTWIN_EXPORT ssize_t __pread_chk(int fd, void* buffer, size_t size, off_t offset, size_t room) {
  if (size > room) __chk_fail();
  return pread(fd, buffer, size, offset);
}

IBTWIN_EXPORT ssize_t __pread64_chk(int fd, void* buffer, size_t size, off64_t offset,
                                    size_t room) {
  if (size > room) __chk_fail();
  return pread64(fd, buffer, size, offset);
}

IBTWIN_EXPORT ssize_t write(int fd, const void* buffer, size_t size) {
  if (shim::ring_qp_doorbell(fd, buffer, size)) return static_cast<ssize_t>(size);
  if (const long result = shim::post_to_device(fd, buffer, size))
    return shim::to_libc<ssize_t>(result);
  return shim::write_with(
      fd, [&] { return IBTWIN_NEXT(write)(fd, buffer, size); },
      [&](const Identity& identity) { return write_device(fd, identity, buffer, size); });
}

IBTWIN_EXPORT ssize_t writev(int fd, const iovec* elements, int count) {
  return shim::write_with(
      fd, [&] { return IBTWIN_NEXT(writev)(fd, elements, count); },
      [&](const Identity& identity) {
        return shim::each_element(elements, count, [&](void* buffer, size_t size) {
          return write_device(fd, identity, buffer, size);
        });
      });
}

IBTWIN_EXPORT int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  // Linux looks at 32 bits, and some callers extend the sign.
  const auto command = static_cast<unsigned>(request);
  const bool is_for_any_file = command == FIONBIO || command == FIOCLEX || command == FIONCLEX;
  if (!is_for_any_file && !shim::is_known_foreign(fd)) {
    const Identity identity = shim::identify(fd);
    // libibverbs then falls back to write().
    if (identity.kind == shim::Kind::uverbs) return shim::fail(EPROTONOSUPPORT);
    if (identity.is_device()) return shim::to_libc(control_device(fd, identity, command, argument));
  }
  if (command == SIOCGIFCONF) return shim::to_libc(shim::list_interface_addresses(fd, argument));
  const int result = IBTWIN_NEXT(ioctl)(fd, request, argument);
  if (result >= 0 || errno != ENODEV) return result;
  return shim::to_libc(shim::control_interface(command, argument));
}

IBTWIN_EXPORT void rewind(FILE* stream) {
  shim::before_seek(stream, 0, SEEK_SET);
  IBTWIN_NEXT(rewind)(stream);  // NOLINT(*-unsafe-functions): the program has called it.
}

IBTWIN_EXPORT int fseek(FILE* stream, long offset, int whence) {
  shim::before_seek(stream, offset, whence);
  return IBTWIN_NEXT(fseek)(stream, offset, whence);
}

IBTWIN_EXPORT int fseeko(FILE* stream, off_t offset, int whence) {
  shim::before_seek(stream, offset, whence);
  return IBTWIN_NEXT(fseeko)(stream, offset, whence);
}

IBTWIN_EXPORT int fseeko64(FILE* stream, off64_t offset, int whence) {
  shim::before_seek(stream, offset, whence);
  return IBTWIN_NEXT(fseeko64)(stream, offset, whence);
}
