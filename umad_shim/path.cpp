#include "path.hpp"

#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "ibacm.hpp"

namespace shim {
namespace {

enum class Visited : std::uint8_t { not_checked, no, yes };

/// Until the process has been in the tree or just above it, no relative path can lead there.
constinit std::atomic<Visited> visited;

__attribute__((noinline)) bool starts_in_tree() {
  PathBuffer directory;
  return sys(SYS_getcwd, directory.data(), directory.size()) > 0 &&
         (hide_tree(directory.data()) || is_shared_directory(directory.data()));
}

bool has_visited() {
  if (Visited last = visited; last == Visited::not_checked) {
    visited.compare_exchange_strong(last, starts_in_tree() ? Visited::yes : Visited::no);
  }
  return visited == Visited::yes;
}

/// The classes that are not simulated, such as infiniband_cm, are ours too: they must look absent.
bool is_infiniband(std::string_view path) {
  const auto is_below = [&](std::string_view top) {
    return path.starts_with(top) &&
           (path.size() == top.size() || path[top.size()] == '/' || path[top.size()] == '_');
  };
  return is_below("/sys/class/infiniband") || is_below("/dev/infiniband") ||
         is_below("/sys/devices/virtual/infiniband");
}

bool exists(const char* path) {
  struct stat status {};
  return sys(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/// Whether the path leads through a name that the tree adds to a directory of the machine.
__attribute__((noinline)) bool leaves_machine(std::string_view path) {
  const Home* home = find_home(Quiet::yes);
  if (home == nullptr) return false;
  PathBuffer in_tree = home->tree;
  const std::size_t start = std::strlen(in_tree.data());
  if (start + path.size() >= in_tree.size()) return false;
  for (std::size_t end = std::strlen("/sys/"); end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    std::memcpy(&in_tree[start], path.data(), end);
    in_tree[start + end] = '\0';
    if (!exists(in_tree.data())) return false;
    if (!is_shared_directory({path.data(), end}) || !exists(&in_tree[start])) return true;
  }
  return false;
}

bool is_in_tree(std::string_view path) {
  if (is_infiniband(path)) return true;
  const bool is_shared = path.starts_with("/sys/bus/pci") || path.starts_with("/sys/devices/pci") ||
                         path.starts_with("/sys/class/net");
  return is_shared && leaves_machine(path);
}

bool has_libibverbs() {
  const auto is_it = [](dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
    return std::strstr(library->dlpi_name, "libibverbs") != nullptr ? 1 : 0;
  };
  return dl_iterate_phdr(is_it, nullptr) != 0;
}

/// By `device/modalias` libibverbs would offer the device to Mellanox's provider, which cannot
/// drive it.
bool would_mislead_verbs(std::string_view path) {
  return path.ends_with("/device/modalias") && path.starts_with("/sys/class/infiniband") &&
         has_libibverbs();
}

bool has_sys_component(const char* path) {
  for (const char* at = path; (at = std::strstr(at, "sys")) != nullptr; at += 3) {
    if ((at == path || at[-1] == '/') && (at[3] == '/' || at[3] == '\0')) return true;
  }
  return false;
}

}  // namespace

bool may_be_ours(const char* path) {
  if (is_null(path) || *path == '\0') return false;
  return std::strstr(path, "infiniband") != nullptr || has_sys_component(path) ||
         is_ibacm_path(path) || (*path != '/' && has_visited());
}

bool is_shared_directory(std::string_view path) {
  constexpr std::array<std::string_view, 9> fixed{"/sys",
                                                  "/sys/bus",
                                                  "/sys/bus/pci",
                                                  "/sys/bus/pci/devices",
                                                  "/sys/bus/pci/drivers",
                                                  "/sys/class",
                                                  "/sys/class/net",
                                                  "/sys/devices",
                                                  "/sys/devices/virtual"};
  constexpr std::string_view drivers = "/sys/bus/pci/drivers/";
  return std::ranges::find(fixed, path) != fixed.end() ||
         (path.starts_with(drivers) && path.rfind('/') + 1 == drivers.size());
}

bool hide_tree(char* path) {
  const char* root = std::strstr(path, protocol::tree_root);
  if (root == nullptr) return false;
  const char* rest = root + std::strlen(protocol::tree_root);
  if (*rest != '/') return false;
  std::memmove(path, rest, std::strlen(rest) + 1);
  return true;
}

Path::Path(int directory, const char* path) : original_(path) {
  buffer_[0] = '\0';
  is_changed_ = move_ibacm_path(path, buffer_);
  if (is_changed_) return;
  if (*path != '/' && !start_at(directory)) return;
  walk(path);
  if (error_ != 0) {
    // If it is too long for us, it may still be none of our business.
    if (!is_changed_ && !is_infiniband(shown())) error_ = 0;
    return;
  }
  is_ours_ = is_in_tree(shown());
  is_changed_ = is_changed_ || is_ours_;
  if (!is_ours_ && is_shared_directory(shown())) visited = Visited::yes;
  if (is_ours_ && would_mislead_verbs(shown())) error_ = -ENOENT;
  if (error_ != 0 || !is_changed_) return;
  const std::string_view written(path);
  if (size_ == 0 || written.ends_with("/") || written.ends_with("/.")) enter("", 0);
  if (is_ours_) prefix_tree();
}

bool Path::is_device() const {
  constexpr std::string_view devices = "/dev/infiniband/";
  const std::string_view path(shown());
  return is_ours_ && path.starts_with(devices) && path.size() > devices.size();
}

bool Path::start_at(int directory) {
  const long size = directory == AT_FDCWD ? sys(SYS_getcwd, buffer_.data(), buffer_.size()) - 1
                                          : describe(directory, buffer_);
  if (size <= 0 || buffer_[0] != '/') return false;
  buffer_[size == 1 ? 0 : size] = '\0';
  is_changed_ = hide_tree(buffer_.data());
  size_ = std::strlen(buffer_.data());
  return true;
}

void Path::walk(const char* path) {
  while (*path != '\0' && error_ == 0) {
    const std::string_view name(path, std::strcspn(path, "/"));
    path += name.size() + (path[name.size()] == '/' ? 1 : 0);
    if (name == "..") {
      leave();
    } else if (!name.empty() && name != ".") {
      enter(name.data(), name.size());
    }
  }
}

void Path::enter(const char* name, std::size_t size) {
  if (size_ + size + 2 > buffer_.size()) {
    error_ = -ENAMETOOLONG;
    return;
  }
  buffer_[size_++] = '/';
  std::memcpy(&buffer_[size_], name, size);
  buffer_[size_ += size] = '\0';
}

void Path::leave() {
  // The parent of a link is that of its target.
  if (is_in_tree(shown())) {
    is_changed_ = true;
    if (!prefix_tree()) return;
    const KeptErrno kept;
    PathBuffer target;
    if (IBTWIN_NEXT(realpath)(buffer_.data(), target.data()) == nullptr) {
      error_ = -errno;
      return;
    }
    hide_tree(target.data());
    buffer_ = target;
    start_ = 0;
  }
  const char* last = std::strrchr(buffer_.data(), '/');
  size_ = last == nullptr ? 0 : static_cast<std::size_t>(last - buffer_.data());
  buffer_[size_] = '\0';
}

bool Path::prefix_tree() {
  const Home* home = find_home();
  const std::size_t size = home == nullptr ? 0 : std::strlen(home->tree.data());
  if (home == nullptr || size + size_ >= buffer_.size()) {
    error_ = home == nullptr ? -ENOENT : -ENAMETOOLONG;
    return false;
  }
  visited = Visited::yes;
  std::memmove(&buffer_[size], buffer_.data(), size_ + 1);
  std::memcpy(buffer_.data(), home->tree.data(), size);
  start_ = size;
  return true;
}

long read_tree_file(const char* real, std::span<char> text) {
  const Owned file(sys(SYS_openat, AT_FDCWD, real, O_RDONLY | O_CLOEXEC));
  const long size = file ? sys(SYS_read, *file, text.data(), text.size() - 1) : *file;
  text[std::max(size, 0L)] = '\0';
  return size;
}

}  // namespace shim
