#include "ibacm.hpp"

#include <algorithm>
#include <cstring>

namespace shim {
namespace {

using SocketPath = std::array<char, sizeof(sockaddr_un::sun_path) + 1>;

SocketPath path_in(const sockaddr* address, socklen_t size) {
  constexpr std::size_t start = offsetof(sockaddr_un, sun_path);
  SocketPath path{};
  if (!is_null(address) && size > start && address->sa_family == AF_UNIX) {
    std::memcpy(path.data(), reinterpret_cast<const char*>(address) + start,
                std::min(size - start, path.size() - 1));
  }
  return path;
}

template <class Call>
__attribute__((noinline)) int with_ibacm_path(const char* path, Call call) {
  PathBuffer moved;
  return call(move_ibacm_path(path, moved) ? moved.data() : path);
}

}  // namespace

// A build with another prefix, such as conda's, has them in PREFIX/var/run.
bool is_ibacm_path(const char* path) {
  const char* found = is_null(path) ? nullptr : std::strstr(path, "/run/ibacm");
  return found != nullptr && std::strchr(found + std::strlen("/run/"), '/') == nullptr;
}

bool move_ibacm_path(const char* path, PathBuffer& moved) {
  const Home* home = is_ibacm_path(path) ? find_home(Quiet::yes) : nullptr;
  if (home == nullptr) return false;
  // Beside the link to the host's tree, which other hosts may share.
  const auto link_size =
      static_cast<int>(std::strlen(home->tree.data()) - std::strlen(protocol::tree_root));
  const auto write_path = [&](const char* name) {
    const int size =
        std::snprintf(moved.data(), moved.size(), "%.*s.run%s", link_size, home->tree.data(), name);
    return size < std::ssize(moved);
  };
  if (write_path("")) sys(SYS_mkdirat, AT_FDCWD, moved.data(), 0700);
  return write_path(std::strrchr(path, '/'));
}

bool is_ibacm_socket(const sockaddr* address, socklen_t size) {
  return is_ibacm_path(path_in(address, size).data());
}

int at_ibacm_socket(long system_call, int fd, const sockaddr* address, socklen_t size) {
  return with_ibacm_path(path_in(address, size).data(), [&](const char* path) {
    return protocol::at_path(system_call, fd, path);
  });
}

}  // namespace shim

IBTWIN_EXPORT int connect(int fd, const sockaddr* address, socklen_t size) {
  if (!shim::is_ibacm_socket(address, size)) return IBTWIN_NEXT(connect)(fd, address, size);
  return shim::at_ibacm_socket(SYS_connect, fd, address, size);
}

IBTWIN_EXPORT int unlink(const char* path) noexcept {
  const auto call = [](const char* real) { return IBTWIN_NEXT(unlink)(real); };
  return shim::is_ibacm_path(path) ? shim::with_ibacm_path(path, call) : call(path);
}

IBTWIN_EXPORT int symlink(const char* target, const char* path) noexcept {
  const auto call = [&](const char* real) { return IBTWIN_NEXT(symlink)(target, real); };
  return shim::is_ibacm_path(path) ? shim::with_ibacm_path(path, call) : call(path);
}
