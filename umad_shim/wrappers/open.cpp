// The functions that open a file by its path.
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "attribute.hpp"
#include "device.hpp"
#include "path.hpp"

// libc's fortified names.
extern "C" int __open_2(const char* path, int flags);
extern "C" int __open64_2(const char* path, int flags);
extern "C" int __openat_2(int directory, const char* path, int flags);
extern "C" int __openat64_2(int directory, const char* path, int flags);

namespace shim {
namespace {

bool needs_mode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

long open_ours(const Path& path, int flags, void* caller = nullptr) {
  if ((flags & ~O_CLOEXEC) == O_RDONLY && is_cached_attribute(path.shown())) {
    return open_attribute(path.shown(), flags, caller);
  }
  struct stat status {};
  const long found = sys(SYS_newfstatat, AT_FDCWD, path.real(), &status,
                         (flags & O_NOFOLLOW) != 0 ? AT_SYMLINK_NOFOLLOW : 0);
  if (needs_mode(flags) && (found == -ENOENT || (flags & O_CREAT) == 0)) return -EACCES;
  if (found < 0) return found;
  if ((flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) return -EEXIST;
  if (!S_ISREG(status.st_mode) || (flags & (O_PATH | O_DIRECTORY)) != 0) {
    return sys(SYS_openat, AT_FDCWD, path.real(), flags & ~O_TRUNC, 0);
  }
  if (path.is_device()) return open_device(path.shown(), flags);
  if ((flags & O_ACCMODE) != O_RDONLY && (status.st_mode & S_IWUSR) == 0) return -EACCES;
  AttributePath own_path;
  const long size = read_tree_file(path.real(), own_path);
  return size < 0 ? size : open_attribute(own_path.data(), flags, caller);
}

template <class Call>
int open_with(int directory, const char* path, int flags, Call call, void* caller = nullptr) {
  return with_path(directory, path, call,
                   [&](const Path& ours) { return to_libc(open_ours(ours, flags, caller)); });
}

/// A call that lacks its mode goes to libc, whose check ends the program.
template <class Call>
int open_fortified(int directory, const char* path, int flags, Call call) {
  return needs_mode(flags) ? call(path) : open_with(directory, path, flags, call);
}

int flags_of(const char* mode) {
  int flags = *mode == 'r' ? O_RDONLY : O_WRONLY | O_CREAT;
  if (std::strchr(mode, '+') != nullptr) flags = (flags & ~O_ACCMODE) | O_RDWR;
  if (std::strchr(mode, 'e') != nullptr) flags |= O_CLOEXEC;
  if (std::strchr(mode, 'x') != nullptr) flags |= O_EXCL;
  return flags;
}

FILE* open_stream(decltype(&fopen) next, const char* path, const char* mode) {
  return with_path(
      AT_FDCWD, path, [&](const char* real) { return next(real, mode); },
      [&](const Path& ours) {
        Owned file(open_ours(ours, flags_of(mode)));
        FILE* stream = file ? fdopen(*file, mode) : fail<FILE*>(-*file);
        if (stream != nullptr) file.release();
        return stream;
      });
}

FILE* reopen_stream(decltype(&freopen) next, const char* path, const char* mode, FILE* stream) {
  forget_devices(0, INT_MAX);
  return with_path(
      AT_FDCWD, path, [&](const char* real) { return next(real, mode, stream); },
      [&](const Path& ours) {
        const int flags = flags_of(mode);
        const Owned file(open_ours(ours, flags));
        if (!file) return fail<FILE*>(-*file);
        // libc sets the stream up on a stand-in, whose descriptor is then replaced.
        if (next("/dev/null", mode, stream) == nullptr) return fail<FILE*>(errno);
        sys(SYS_dup3, *file, fileno(stream), flags & O_CLOEXEC);
        forget(fileno(stream));
        return stream;
      });
}

}  // namespace
}  // namespace shim

// The mode is there only if the flags call for one.
#define IBTWIN_READ_MODE(flags)                                                 \
  va_list arguments;                                                            \
  va_start(arguments, flags);                                                   \
  const mode_t mode = shim::needs_mode(flags) ? va_arg(arguments, mode_t) : 0U; \
  va_end(arguments)

using shim::open_fortified;
using shim::open_with;

IBTWIN_EXPORT int open(const char* path, int flags, ...) {
  IBTWIN_READ_MODE(flags);
  return open_with(
      AT_FDCWD, path, flags, [&](const char* real) { return IBTWIN_NEXT(open)(real, flags, mode); },
      __builtin_return_address(0));
}

IBTWIN_EXPORT int open64(const char* path, int flags, ...) {
  IBTWIN_READ_MODE(flags);
  return open_with(
      AT_FDCWD, path, flags,
      [&](const char* real) { return IBTWIN_NEXT(open64)(real, flags, mode); },
      __builtin_return_address(0));
}

IBTWIN_EXPORT int openat(int directory, const char* path, int flags, ...) {
  IBTWIN_READ_MODE(flags);
  return open_with(directory, path, flags, [&](const char* real) {
    return IBTWIN_NEXT(openat)(directory, real, flags, mode);
  });
}

IBTWIN_EXPORT int openat64(int directory, const char* path, int flags, ...) {
  IBTWIN_READ_MODE(flags);
  return open_with(directory, path, flags, [&](const char* real) {
    return IBTWIN_NEXT(openat64)(directory, real, flags, mode);
  });
}

IBTWIN_EXPORT int __open_2(const char* path, int flags) {
  return open_fortified(AT_FDCWD, path, flags,
                        [&](const char* real) { return IBTWIN_NEXT(__open_2)(real, flags); });
}

IBTWIN_EXPORT int __open64_2(const char* path, int flags) {
  return open_fortified(AT_FDCWD, path, flags,
                        [&](const char* real) { return IBTWIN_NEXT(__open64_2)(real, flags); });
}

IBTWIN_EXPORT int __openat_2(int directory, const char* path, int flags) {
  return open_fortified(directory, path, flags, [&](const char* real) {
    return IBTWIN_NEXT(__openat_2)(directory, real, flags);
  });
}

IBTWIN_EXPORT int __openat64_2(int directory, const char* path, int flags) {
  return open_fortified(directory, path, flags, [&](const char* real) {
    return IBTWIN_NEXT(__openat64_2)(directory, real, flags);
  });
}

IBTWIN_EXPORT int creat(const char* path, mode_t mode) {
  return open_with(AT_FDCWD, path, O_WRONLY | O_CREAT,
                   [&](const char* real) { return IBTWIN_NEXT(creat)(real, mode); });
}

IBTWIN_EXPORT int creat64(const char* path, mode_t mode) {
  return open_with(AT_FDCWD, path, O_WRONLY | O_CREAT,
                   [&](const char* real) { return IBTWIN_NEXT(creat64)(real, mode); });
}

IBTWIN_EXPORT FILE* fopen(const char* path, const char* mode) {
  return shim::open_stream(IBTWIN_NEXT(fopen), path, mode);
}

IBTWIN_EXPORT FILE* fopen64(const char* path, const char* mode) {
  return shim::open_stream(IBTWIN_NEXT(fopen64), path, mode);
}

IBTWIN_EXPORT FILE* freopen(const char* path, const char* mode, FILE* stream) {
  return shim::reopen_stream(IBTWIN_NEXT(freopen), path, mode, stream);
}

IBTWIN_EXPORT FILE* freopen64(const char* path, const char* mode, FILE* stream) {
  return shim::reopen_stream(IBTWIN_NEXT(freopen64), path, mode, stream);
}
