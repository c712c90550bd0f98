#include "sim/transport/listener.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "sim/transport/frames.hpp"

namespace ibtwin::transport {
namespace {

bool is_own_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == geteuid() || peer.uid == 0);
}

}  // namespace

Listener::Listener(std::string path) : path_(std::move(path)), socket_(new_socket(SOCK_NONBLOCK)) {
  clear_the_way();
  // The file takes its mode from the socket, so it is never open to others, whatever the umask.
  struct stat status {};
  if (fchmod(*socket_, S_IRUSR | S_IWUSR) < 0 ||
      protocol::at_path(SYS_bind, *socket_, path_.c_str()) < 0 || listen(*socket_, SOMAXCONN) < 0 ||
      stat(path_.c_str(), &status) < 0) {
    os::fail_with_errno("cannot listen at " + path_);
  }
  inode_ = status.st_ino;
  cleanup_.emplace([this] { remove_file(); });
}

void Listener::remove_file() const {
  struct stat status {};
  if (lstat(path_.c_str(), &status) == 0 && status.st_ino == inode_) unlink(path_.c_str());
}

void Listener::clear_the_way() const {
  struct stat status {};
  if (lstat(path_.c_str(), &status) < 0) return;
  if (!S_ISSOCK(status.st_mode)) {
    throw Error(fmt::format("{} exists and is not a socket; choose another path", path_));
  }
  if (protocol::at_path(SYS_connect, *new_socket(SOCK_NONBLOCK), path_.c_str()) == 0 ||
      errno != ECONNREFUSED) {
    throw Error(fmt::format("{} is in use; end that server or choose another path", path_));
  }
  unlink(path_.c_str());
}

os::Descriptor Listener::accept() const {
  while (true) {
    os::Descriptor client(accept4(*socket_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!client || is_own_user(*client)) return client;
  }
}

}  // namespace ibtwin::transport
