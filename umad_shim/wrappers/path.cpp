// Functions that only need a path translated, and those that must translate one back.
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <cstdlib>
#include <cstring>

#include "path.hpp"

// libc's fortified names.
extern "C" [[noreturn]] void __chk_fail();

namespace shim {
namespace {

/// For functions whose first argument is the path.
template <class Function, class... Rest>
auto forward(Function next, const char* path, Rest... rest) {
  return with_path(AT_FDCWD, path, [&](const char* real) { return next(real, rest...); });
}

char* shown(char* path) {
  if (path != nullptr) hide_tree(path);
  return path;
}

/// Links in /proc can lead into the tree.
ssize_t shown_link(char* target, ssize_t size) {
  const std::size_t root_size = std::strlen(protocol::tree_root);
  const void* root = size > 0 ? memmem(target, size, protocol::tree_root, root_size) : nullptr;
  if (root == nullptr) return size;
  const auto hidden = static_cast<const char*>(root) + root_size - target;
  std::memmove(target, target + hidden, size - hidden);
  return size - hidden;
}

/// The real path is longer, and need not fit where the shown one does.
__attribute__((noinline)) char* retry_getcwd(char* buffer, std::size_t size) {
  PathBuffer real;
  if (sys(SYS_getcwd, real.data(), real.size()) < 0 || !hide_tree(real.data()) ||
      std::strlen(real.data()) >= size) {
    return fail<char*>(ERANGE);
  }
  if (buffer == nullptr) buffer = static_cast<char*>(std::malloc(size));
  return buffer == nullptr ? nullptr : std::strncpy(buffer, real.data(), size);
}

}  // namespace
}  // namespace shim

using shim::forward;
using shim::shown;
using shim::with_path;

IBTWIN_EXPORT int access(const char* path, int mode) noexcept {
  return forward(IBTWIN_NEXT(access), path, mode);
}
IBTWIN_EXPORT int eaccess(const char* path, int mode) noexcept {
  return forward(IBTWIN_NEXT(eaccess), path, mode);
}
IBTWIN_EXPORT int euidaccess(const char* path, int mode) noexcept {
  return forward(IBTWIN_NEXT(euidaccess), path, mode);
}

IBTWIN_EXPORT int faccessat(int directory, const char* path, int mode, int flags) noexcept {
  return with_path(directory, path, [&](const char* real) {
    return IBTWIN_NEXT(faccessat)(directory, real, mode, flags);
  });
}

IBTWIN_EXPORT int chdir(const char* path) noexcept { return forward(IBTWIN_NEXT(chdir), path); }

IBTWIN_EXPORT char* getcwd(char* buffer, size_t size) noexcept {
  char* path = IBTWIN_NEXT(getcwd)(buffer, size);
  return path == nullptr && errno == ERANGE ? shim::retry_getcwd(buffer, size) : shown(path);
}

IBTWIN_EXPORT char* __getcwd_chk(char* buffer, size_t size, size_t room) noexcept {
  if (size > room) __chk_fail();
  return getcwd(buffer, size);
}

IBTWIN_EXPORT char* get_current_dir_name() noexcept {
  return shown(IBTWIN_NEXT(get_current_dir_name)());
}

IBTWIN_EXPORT ssize_t readlink(const char* path, char* target, size_t size) noexcept {
  return shim::shown_link(target, forward(IBTWIN_NEXT(readlink), path, target, size));
}

IBTWIN_EXPORT ssize_t readlinkat(int directory, const char* path, char* target,
                                 size_t size) noexcept {
  return shim::shown_link(target, with_path(directory, path, [&](const char* real) {
                            return IBTWIN_NEXT(readlinkat)(directory, real, target, size);
                          }));
}

IBTWIN_EXPORT ssize_t __readlink_chk(const char* path, char* target, size_t size,
                                     size_t room) noexcept {
  if (size > room) __chk_fail();
  return readlink(path, target, size);
}

IBTWIN_EXPORT ssize_t __readlinkat_chk(int directory, const char* path, char* target, size_t size,
                                       size_t room) noexcept {
  if (size > room) __chk_fail();
  return readlinkat(directory, path, target, size);
}

IBTWIN_EXPORT char* realpath(const char* path, char* resolved) noexcept {
  return shown(forward(IBTWIN_NEXT(realpath), path, resolved));
}

IBTWIN_EXPORT char* __realpath_chk(const char* path, char* resolved, size_t room) noexcept {
  if (room < PATH_MAX) __chk_fail();
  return realpath(path, resolved);
}

IBTWIN_EXPORT char* canonicalize_file_name(const char* path) noexcept {
  return shown(forward(IBTWIN_NEXT(canonicalize_file_name), path));
}

IBTWIN_EXPORT ssize_t getxattr(const char* path, const char* name, void* value,
                               size_t size) noexcept {
  return forward(IBTWIN_NEXT(getxattr), path, name, value, size);
}
IBTWIN_EXPORT ssize_t lgetxattr(const char* path, const char* name, void* value,
                                size_t size) noexcept {
  return forward(IBTWIN_NEXT(lgetxattr), path, name, value, size);
}
IBTWIN_EXPORT ssize_t listxattr(const char* path, char* list, size_t size) noexcept {
  return forward(IBTWIN_NEXT(listxattr), path, list, size);
}
IBTWIN_EXPORT ssize_t llistxattr(const char* path, char* list, size_t size) noexcept {
  return forward(IBTWIN_NEXT(llistxattr), path, list, size);
}

IBTWIN_EXPORT int statfs(const char* path, struct statfs* status) noexcept {
  return forward(IBTWIN_NEXT(statfs), path, status);
}
IBTWIN_EXPORT int statfs64(const char* path, struct statfs64* status) noexcept {
  return forward(IBTWIN_NEXT(statfs64), path, status);
}
IBTWIN_EXPORT int statvfs(const char* path, struct statvfs* status) noexcept {
  return forward(IBTWIN_NEXT(statvfs), path, status);
}
IBTWIN_EXPORT int statvfs64(const char* path, struct statvfs64* status) noexcept {
  return forward(IBTWIN_NEXT(statvfs64), path, status);
}
