// Listing directories. The machine's must show what the tree adds to them, and devices come in a
// fixed order, since libibumad takes the first that suits it.
#include <dirent.h>

#include <cstddef>
#include <cstring>
#include <string_view>
#include <utility>

#include "path.hpp"

namespace shim {
namespace {

enum class Special : std::uint8_t {
  none,
  /// /dev/infiniband
  devices,
  /// /sys/class/infiniband
  adapters,
  /// One of the machine's, to which the tree adds entries.
  shared
};

struct Listing {
  std::atomic<DIR*> stream;
  Special special;
  std::size_t added;
  /// For a shared directory, its counterpart in the tree, once its own entries have run out.
  DIR* in_tree;
  dirent entry;
};

/// A process that lists more of these directories at once sees the others as they really are.
constinit std::array<Listing, 32> listings{};

Listing* find_listing(DIR* stream) {
  for (Listing& listing : listings) {
    if (listing.stream.load(std::memory_order_relaxed) == stream) return &listing;
  }
  return nullptr;
}

Special special_of(int fd) {
  PathBuffer path;
  describe(fd, path);
  const bool is_in_tree = hide_tree(path.data());
  const std::string_view shown(path.data());
  if (shown == "/dev/infiniband") return Special::devices;
  if (shown == "/sys/class/infiniband") return Special::adapters;
  const bool is_shared = !is_in_tree && (shown == "/dev" || is_shared_directory(shown));
  return is_shared ? Special::shared : Special::none;
}

DIR* watch(DIR* stream) {
  const Special special = stream == nullptr ? Special::none : special_of(dirfd(stream));
  if (special == Special::none) return stream;
  for (Listing& listing : listings) {
    DIR* none = nullptr;
    if (!listing.stream.compare_exchange_strong(none, stream)) continue;
    listing.special = special;
    break;
  }
  return stream;
}

void start_again(Listing& listing) {
  listing.added = 0;
  if (listing.in_tree != nullptr) IBTWIN_NEXT(closedir)(std::exchange(listing.in_tree, nullptr));
}

DIR* open_counterpart(DIR* stream) {
  const Home* home = find_home(Quiet::yes);
  if (home == nullptr) return nullptr;
  PathBuffer path = home->tree;
  describe(dirfd(stream), std::span(path).subspan(std::strlen(path.data())));
  return IBTWIN_NEXT(opendir)(path.data());
}

/// The machine's entries, but for its real InfiniBand devices, and then those of the tree.
dirent* next_shared(Listing& listing, DIR* stream) {
  const auto is_infiniband = [](const dirent* entry) {
    return std::string_view(entry->d_name).starts_with("infiniband");
  };
  while (dirent* entry = IBTWIN_NEXT(readdir)(stream)) {
    if (!is_infiniband(entry)) return entry;
  }
  const KeptErrno kept;
  if (listing.in_tree == nullptr) listing.in_tree = open_counterpart(stream);
  if (listing.in_tree == nullptr) return nullptr;
  while (dirent* entry = IBTWIN_NEXT(readdir)(listing.in_tree)) {
    struct stat status {};
    if (is_infiniband(entry) ||
        sys(SYS_newfstatat, dirfd(stream), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
      return entry;
    }
  }
  return nullptr;
}

/// mlx5_0, mlx5_1, mlx5_2, mlx5_10, and then the other families in the same manner.
bool is_listed_before(const char* one, const char* other) {
  const auto rank = [](std::string_view name) {
    if (name.starts_with('.')) return 0;
    return name.starts_with("mlx5_") ? 1 : 2;
  };
  return rank(one) != rank(other) ? rank(one) < rank(other) : strverscmp(one, other) < 0;
}

/// Goes through the directory for each entry, which needs no memory. A host has few devices.
dirent* next_in_order(Listing& listing, DIR* stream) {
  const dirent last = listing.entry;
  bool is_found = false;
  IBTWIN_NEXT(rewinddir)(stream);
  while (const dirent* entry = IBTWIN_NEXT(readdir)(stream)) {
    if (listing.added > 0 && !is_listed_before(last.d_name, entry->d_name)) continue;
    if (is_found && !is_listed_before(entry->d_name, listing.entry.d_name)) continue;
    std::memcpy(&listing.entry, entry, offsetof(dirent, d_name) + std::strlen(entry->d_name) + 1);
    is_found = true;
  }
  if (!is_found) return nullptr;
  ++listing.added;
  return &listing.entry;
}

template <class Entry>
Entry* read_entry(Entry* (*next)(DIR*), DIR* stream) {
  static_assert(sizeof(Entry) == sizeof(dirent));
  Listing* listing = is_null(stream) ? nullptr : find_listing(stream);
  if (listing == nullptr) return next(stream);
  if (listing->special == Special::adapters)
    return reinterpret_cast<Entry*>(next_in_order(*listing, stream));
  if (listing->special == Special::shared)
    return reinterpret_cast<Entry*>(next_shared(*listing, stream));
  Entry* entry = next(stream);
  if (entry != nullptr && entry->d_type == DT_REG) entry->d_type = DT_CHR;
  return entry;
}

}  // namespace
}  // namespace shim

IBTWIN_EXPORT DIR* opendir(const char* path) {
  return shim::watch(shim::with_path(AT_FDCWD, path, IBTWIN_NEXT(opendir)));
}

IBTWIN_EXPORT DIR* fdopendir(int fd) { return shim::watch(IBTWIN_NEXT(fdopendir)(fd)); }
IBTWIN_EXPORT dirent* readdir(DIR* stream) {
  return shim::read_entry(IBTWIN_NEXT(readdir), stream);
}
IBTWIN_EXPORT dirent64* readdir64(DIR* stream) {
  return shim::read_entry(IBTWIN_NEXT(readdir64), stream);
}

IBTWIN_EXPORT void rewinddir(DIR* stream) noexcept {
  if (shim::Listing* listing = shim::find_listing(stream)) start_again(*listing);
  IBTWIN_NEXT(rewinddir)(stream);
}

IBTWIN_EXPORT int closedir(DIR* stream) {
  if (shim::Listing* listing = shim::find_listing(stream);
      listing != nullptr && !shim::is_null(stream)) {
    start_again(*listing);
    listing->stream = nullptr;
  }
  return IBTWIN_NEXT(closedir)(stream);
}
