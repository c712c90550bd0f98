#include "path.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace shim {
namespace {

enum class Visited : std::uint8_t { unknown, no, yes };

/// Until the process has been in the tree, no relative path can start there.
constinit std::atomic<Visited> visited;

__attribute__((noinline)) bool starts_in_tree() {
  PathBuffer directory;
  return sys(SYS_getcwd, directory.data(), directory.size()) > 0 && hide_tree(directory.data());
}

bool has_visited() {
  if (Visited last = visited; last == Visited::unknown) {
    visited.compare_exchange_strong(last, starts_in_tree() ? Visited::yes : Visited::no);
  }
  return visited == Visited::yes;
}

/// The classes that are not simulated, such as infiniband_cm, are ours too: they must look
/// absent.
bool is_in_tree(std::string_view path) {
  const auto is_below = [&](std::string_view top) {
    return path.starts_with(top) &&
           (path.size() == top.size() || path[top.size()] == '/' || path[top.size()] == '_');
  };
  return is_below("/dev/infiniband") || is_below("/sys/class/infiniband") ||
         is_below("/sys/devices/virtual/infiniband");
}

}  // namespace

bool may_be_ours(const char* path) {
  if (is_null(path) || *path == '\0') return false;
  return std::strstr(path, "infiniband") != nullptr || (*path != '/' && has_visited());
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
  if (*path != '/' && !start_at(directory)) return;
  walk(path);
  if (error_ != 0 && !is_changed_) error_ = 0;  // Too long for us, but none of our business.
  if (error_ != 0 || !is_changed_) return;
  is_ours_ = is_in_tree(shown());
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
    is_changed_ = is_changed_ || is_in_tree(shown());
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
