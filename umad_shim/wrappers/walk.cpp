// libc's own walks through directories. Inside libc they would pass by every wrapper.
#include <dirent.h>
#include <ftw.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "path.hpp"

namespace shim {
namespace {

/// glob can be told which functions to walk with.
template <class Found>
int glob_with(int (*next)(const char*, int, int (*)(const char*, int), Found*), const char* pattern,
              int flags, int (*on_error)(const char*, int), Found* found) {
  if ((flags & GLOB_ALTDIRFUNC) != 0) return next(pattern, flags, on_error, found);
  found->gl_opendir = [](const char* path) -> void* { return opendir(path); };
  found->gl_closedir = [](void* stream) { closedir(static_cast<DIR*>(stream)); };
  if constexpr (std::is_same_v<Found, glob_t>) {
    found->gl_readdir = [](void* stream) { return readdir(static_cast<DIR*>(stream)); };
    found->gl_stat = stat;
    found->gl_lstat = lstat;
  } else {
    found->gl_readdir = [](void* stream) { return readdir64(static_cast<DIR*>(stream)); };
    found->gl_stat = stat64;
    found->gl_lstat = lstat64;
  }
  const int result = next(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
  found->gl_flags &= ~GLOB_ALTDIRFUNC;
  return result;
}

std::size_t size_without_slashes(const char* path) {
  std::size_t size = std::strlen(path);
  while (size > 1 && path[size - 1] == '/') --size;
  return size;
}

/// scandir by way of the wrapped readdir.
template <class Entry>
int scan(const char* path, Entry*** list, int (*select)(const Entry*),
         int (*compare)(const Entry**, const Entry**)) {
  DIR* stream = opendir(path);
  if (stream == nullptr) return -1;
  Entry** found = nullptr;
  std::size_t count = 0;
  bool has_memory = true;
  while (const auto* entry = reinterpret_cast<const Entry*>(readdir(stream))) {
    if (select != nullptr && select(entry) == 0) continue;
    auto* longer =
        static_cast<Entry**>(reallocarray(static_cast<void*>(found), count + 1, sizeof(void*)));
    if (longer != nullptr) found = longer;
    void* copy = longer == nullptr ? nullptr : std::malloc(entry->d_reclen);
    has_memory = copy != nullptr;
    if (!has_memory) break;
    found[count++] = static_cast<Entry*>(std::memcpy(copy, entry, entry->d_reclen));
  }
  closedir(stream);
  if (!has_memory) {
    std::for_each(found, found + count, std::free);
    std::free(static_cast<void*>(found));
    return fail<int>(ENOMEM);
  }
  if (compare != nullptr && count > 0) {
    std::sort(found, found + count,
              [&](const Entry* one, const Entry* other) { return compare(&one, &other) < 0; });
  }
  *list = found;
  return static_cast<int>(count);
}

template <class Next, class... Rest>
int scan_with(Next next, const char* path, Rest... rest) {
  const bool is_shared = !is_null(path) && is_shared_directory({path, size_without_slashes(path)});
  if (is_shared && !Path(AT_FDCWD, path).is_ours()) return scan(path, rest...);
  return with_path(AT_FDCWD, path, [&](const char* real) { return next(real, rest...); });
}

/// ftw has no place for a callback's own data, and a callback may start another walk.
struct Walk {
  void* visit;
  /// The start as the program spelled it, and the length of what stands for it.
  const char* start;
  std::size_t real_size;
};
constinit thread_local const Walk* current_walk __attribute__((tls_model("initial-exec")));

template <class Status, class... Place>
int visit_shown(const char* real, const Status* status, int kind, Place*... place) {
  const Walk& walk = *current_walk;
  PathBuffer path;
  const char* rest = real + std::min(walk.real_size, std::strlen(real));
  std::snprintf(path.data(), path.size(), "%.*s%s",
                static_cast<int>(size_without_slashes(walk.start)), walk.start, rest);
  Status shown = *status;
  if (S_ISREG(shown.st_mode)) stat(path.data(), reinterpret_cast<struct stat*>(&shown));
  const char* slash = std::strrchr(path.data(), '/');
  [[maybe_unused]] const int base =
      slash == nullptr ? 0 : static_cast<int>(slash + 1 - path.data());
  const auto visit =
      reinterpret_cast<int (*)(const char*, const Status*, int, Place*...)>(walk.visit);
  const auto call = [&](auto... copy) { return visit(path.data(), &shown, kind, &copy...); };
  return call(Place{.base = base, .level = place->level}...);
}

template <class Next, class Status, class... Place, class... Options>
int walk_with(Next next, const char* path, int (*visit)(const char*, const Status*, int, Place*...),
              Options... options) {
  return with_path(
      AT_FDCWD, path, [&](const char* real) { return next(real, visit, options...); },
      [&](const Path& ours) {
        const Walk walk{.visit = reinterpret_cast<void*>(visit),
                        .start = path,
                        .real_size = size_without_slashes(ours.real())};
        const Walk* outer = std::exchange(current_walk, &walk);
        const int result = next(ours.real(), visit_shown<Status, Place...>, options...);
        current_walk = outer;
        return result;
      });
}

}  // namespace
}  // namespace shim

using shim::walk_with;

IBTWIN_EXPORT int scandir(const char* path, dirent*** list, int (*select)(const dirent*),
                          int (*compare)(const dirent**, const dirent**)) {
  return shim::scan_with(IBTWIN_NEXT(scandir), path, list, select, compare);
}

IBTWIN_EXPORT int scandir64(const char* path, dirent64*** list, int (*select)(const dirent64*),
                            int (*compare)(const dirent64**, const dirent64**)) {
  return shim::scan_with(IBTWIN_NEXT(scandir64), path, list, select, compare);
}

IBTWIN_EXPORT int glob(const char* pattern, int flags, int (*on_error)(const char*, int),
                       glob_t* found) noexcept {
  return shim::glob_with<glob_t>(IBTWIN_NEXT(glob), pattern, flags, on_error, found);
}

IBTWIN_EXPORT int glob64(const char* pattern, int flags, int (*on_error)(const char*, int),
                         glob64_t* found) noexcept {
  return shim::glob_with<glob64_t>(IBTWIN_NEXT(glob64), pattern, flags, on_error, found);
}

IBTWIN_EXPORT int ftw(const char* path, __ftw_func_t visit, int descriptors) {
  return walk_with(IBTWIN_NEXT(ftw), path, visit, descriptors);
}
IBTWIN_EXPORT int ftw64(const char* path, __ftw64_func_t visit, int descriptors) {
  return walk_with(IBTWIN_NEXT(ftw64), path, visit, descriptors);
}
IBTWIN_EXPORT int nftw(const char* path, __nftw_func_t visit, int descriptors, int flags) {
  return walk_with(IBTWIN_NEXT(nftw), path, visit, descriptors, flags);
}
IBTWIN_EXPORT int nftw64(const char* path, __nftw64_func_t visit, int descriptors, int flags) {
  return walk_with(IBTWIN_NEXT(nftw64), path, visit, descriptors, flags);
}
