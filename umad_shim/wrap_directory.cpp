// Listing directories. The real ones that hold the tree's tops must show them, and devices come
// in a fixed order, since libibumad takes the first that suits it.
#include <dirent.h>

#include <cstddef>
#include <cstring>
#include <string_view>

#include "path.hpp"

namespace shim {
namespace {

struct Special {
  const char* path;
  /// What to add to its listing, in place of whatever real hardware put there.
  std::array<const char*, 3> tops;
};

constexpr Special devices{"/dev/infiniband", {}};
constexpr Special adapters{"/sys/class/infiniband", {}};
constexpr std::array<Special, 3> parents{
    {{"/dev", {"infiniband"}},
     {"/sys/class", {"infiniband", "infiniband_mad", "infiniband_verbs"}},
     {"/sys/devices/virtual", {"infiniband", "infiniband_mad", "infiniband_verbs"}}}};

struct Listing {
  std::atomic<DIR*> stream;
  const Special* special;
  std::size_t added;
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

const Special* special_of(int fd) {
  PathBuffer path;
  describe(fd, path);
  hide_tree(path.data());
  const std::string_view shown(path.data());
  if (shown == devices.path) return &devices;
  if (shown == adapters.path) return &adapters;
  for (const Special& parent : parents) {
    if (shown == parent.path) return &parent;
  }
  return nullptr;
}

DIR* watch(DIR* stream) {
  const Special* special = stream == nullptr ? nullptr : special_of(dirfd(stream));
  if (special == nullptr) return stream;
  for (Listing& listing : listings) {
    DIR* none = nullptr;
    if (!listing.stream.compare_exchange_strong(none, stream)) continue;
    listing.special = special;
    listing.added = 0;
    break;
  }
  return stream;
}

dirent* next_top(Listing& listing) {
  const auto& tops = listing.special->tops;
  if (listing.added == tops.size() || tops[listing.added] == nullptr ||
      find_home(Quiet::yes) == nullptr) {
    return nullptr;
  }
  listing.entry = {.d_ino = 1, .d_reclen = sizeof(dirent), .d_type = DT_DIR};
  std::strncpy(listing.entry.d_name, tops[listing.added++], sizeof listing.entry.d_name - 1);
  return &listing.entry;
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
  if (listing->special == &adapters)
    return reinterpret_cast<Entry*>(next_in_order(*listing, stream));
  Entry* entry = next(stream);
  while (entry != nullptr && std::string_view(entry->d_name).starts_with("infiniband")) {
    entry = next(stream);
  }
  if (entry == nullptr) return reinterpret_cast<Entry*>(next_top(*listing));
  if (listing->special == &devices && entry->d_type == DT_REG) entry->d_type = DT_CHR;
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
  if (shim::Listing* listing = shim::find_listing(stream)) listing->added = 0;
  IBTWIN_NEXT(rewinddir)(stream);
}

IBTWIN_EXPORT int closedir(DIR* stream) {
  if (shim::Listing* listing = shim::find_listing(stream))
    listing->stream.compare_exchange_strong(stream, nullptr);
  return IBTWIN_NEXT(closedir)(stream);
}
