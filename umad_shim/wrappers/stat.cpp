// The stat family. The tree's plain files must look like devices, and our descriptors like files.
#include <sys/sysmacros.h>

#include <cstdlib>

#include "identity.hpp"
#include "path.hpp"

namespace shim {
namespace {

dev_t device_number(const char* real) {
  std::array<char, 32> text{};
  read_tree_file(real, text);
  char* colon = nullptr;
  const auto major = static_cast<unsigned>(std::strtoul(text.data(), &colon, 10));
  return makedev(major,
                 *colon == ':' ? static_cast<unsigned>(std::strtoul(colon + 1, nullptr, 10)) : 0U);
}

template <class Status>
void make_device(Status& status, dev_t number) {
  status.st_mode = S_IFCHR | S_IRUSR | S_IWUSR;
  status.st_rdev = number;
  status.st_size = status.st_blocks = 0;
}

void make_device(struct statx& status, dev_t number) {
  status.stx_mode = S_IFCHR | S_IRUSR | S_IWUSR;
  status.stx_rdev_major = major(number);
  status.stx_rdev_minor = minor(number);
  status.stx_size = status.stx_blocks = 0;
}

template <class Status, class Call>
int stat_path(int directory, const char* path, Status* status, Call call) {
  return with_path(directory, path, call, [&](const Path& ours) {
    const int result = call(ours.real());
    if (result == 0 && ours.is_device()) make_device(*status, device_number(ours.real()));
    return result;
  });
}

/// `by_path` is the same function's way to ask about a path.
template <class Status, class Call, class ByPath>
int stat_descriptor(int fd, Status* status, Call call, ByPath by_path) {
  if (is_known_foreign(fd)) return call();
  const Identity identity = identify(fd);
  if (identity.kind == Kind::foreign || identity.file == ibtwin::host::FileKind::netlink)
    return call();
  {
    const KeptErrno kept;
    if (stat_path(AT_FDCWD, identity.path.data(), status, by_path) == 0) return 0;
  }
  // The tree has gone with the simulator.
  const int result = call();
  if (result == 0 && identity.is_device()) make_device(*status, 0);
  return result;
}

template <class Status, class Call>
int stat_at(int directory, const char* path, int flags, Status* status, Call call) {
  if ((flags & AT_EMPTY_PATH) == 0 || (!is_null(path) && *path != '\0')) {
    return stat_path(directory, path, status, call);
  }
  return stat_descriptor(
      directory, status, [&] { return call(path); }, call);
}

}  // namespace
}  // namespace shim

using shim::stat_at;
using shim::stat_descriptor;
using shim::stat_path;

// What programs built before glibc 2.33 call. On 64-bit Linux the structure has only one version.
IBTWIN_EXPORT int __xstat(int /*version*/, const char* path, struct stat* status) noexcept {
  return stat(path, status);
}
IBTWIN_EXPORT int __xstat64(int /*version*/, const char* path, struct stat64* status) noexcept {
  return stat64(path, status);
}
IBTWIN_EXPORT int __lxstat(int /*version*/, const char* path, struct stat* status) noexcept {
  return lstat(path, status);
}
IBTWIN_EXPORT int __lxstat64(int /*version*/, const char* path, struct stat64* status) noexcept {
  return lstat64(path, status);
}
IBTWIN_EXPORT int __fxstat(int /*version*/, int fd, struct stat* status) noexcept {
  return fstat(fd, status);
}
IBTWIN_EXPORT int __fxstat64(int /*version*/, int fd, struct stat64* status) noexcept {
  return fstat64(fd, status);
}
IBTWIN_EXPORT int __fxstatat(int /*version*/, int directory, const char* path, struct stat* status,
                             int flags) noexcept {
  return fstatat(directory, path, status, flags);
}
IBTWIN_EXPORT int __fxstatat64(int /*version*/, int directory, const char* path,
                               struct stat64* status, int flags) noexcept {
  return fstatat64(directory, path, status, flags);
}

// Before that version, libc.so itself has only those.
#define IBTWIN_NEXT_STAT(name, old_name)                     \
  [](auto... arguments) {                                    \
    const auto next = IBTWIN_NEXT(name);                     \
    return shim::is_available(reinterpret_cast<void*>(next)) \
               ? next(arguments...)                          \
               : IBTWIN_NEXT(old_name)(0, arguments...);     \
  }

IBTWIN_EXPORT int stat(const char* path, struct stat* status) noexcept {
  return stat_path(AT_FDCWD, path, status,
                   [&](const char* real) { return IBTWIN_NEXT_STAT(stat, __xstat)(real, status); });
}

IBTWIN_EXPORT int stat64(const char* path, struct stat64* status) noexcept {
  return stat_path(AT_FDCWD, path, status, [&](const char* real) {
    return IBTWIN_NEXT_STAT(stat64, __xstat64)(real, status);
  });
}

IBTWIN_EXPORT int lstat(const char* path, struct stat* status) noexcept {
  return stat_path(AT_FDCWD, path, status, [&](const char* real) {
    return IBTWIN_NEXT_STAT(lstat, __lxstat)(real, status);
  });
}

IBTWIN_EXPORT int lstat64(const char* path, struct stat64* status) noexcept {
  return stat_path(AT_FDCWD, path, status, [&](const char* real) {
    return IBTWIN_NEXT_STAT(lstat64, __lxstat64)(real, status);
  });
}

IBTWIN_EXPORT int fstat(int fd, struct stat* status) noexcept {
  return stat_descriptor(
      fd, status, [&] { return IBTWIN_NEXT_STAT(fstat, __fxstat)(fd, status); },
      [&](const char* real) { return IBTWIN_NEXT_STAT(stat, __xstat)(real, status); });
}

IBTWIN_EXPORT int fstat64(int fd, struct stat64* status) noexcept {
  return stat_descriptor(
      fd, status, [&] { return IBTWIN_NEXT_STAT(fstat64, __fxstat64)(fd, status); },
      [&](const char* real) { return IBTWIN_NEXT_STAT(stat64, __xstat64)(real, status); });
}

IBTWIN_EXPORT int fstatat(int directory, const char* path, struct stat* status,
                          int flags) noexcept {
  return stat_at(directory, path, flags, status, [&](const char* real) {
    return IBTWIN_NEXT_STAT(fstatat, __fxstatat)(directory, real, status, flags);
  });
}

IBTWIN_EXPORT int fstatat64(int directory, const char* path, struct stat64* status,
                            int flags) noexcept {
  return stat_at(directory, path, flags, status, [&](const char* real) {
    return IBTWIN_NEXT_STAT(fstatat64, __fxstatat64)(directory, real, status, flags);
  });
}

IBTWIN_EXPORT int statx(int directory, const char* path, int flags, unsigned mask,
                        struct statx* status) noexcept {
  return stat_at(directory, path, flags, status, [&](const char* real) {
    return IBTWIN_NEXT(statx)(directory, real, flags, mask, status);
  });
}
