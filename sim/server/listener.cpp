#include "ibtwin/server/listener.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>

#include "ibtwin/server/frames.hpp"

namespace ibtwin::server {
namespace {

Descriptor new_socket(int flags = 0) {
  Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0));
  if (!made) fail_with_errno("cannot make a socket");
  return made;
}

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
    fail_with_errno("cannot listen at " + path_);
  }
  inode_ = status.st_ino;
}

Listener::~Listener() {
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

Descriptor Listener::accept() const {
  while (true) {
    Descriptor client(accept4(*socket_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!client || is_own_user(*client)) return client;
  }
}

void check_host(const std::string& socket_path, const std::string& host) {
  const Descriptor socket = new_socket();
  if (protocol::at_path(SYS_connect, *socket, socket_path.c_str()) < 0) {
    throw Error(
        fmt::format("no simulator at {} ({}); start one with `ibtwin serve`, or use `ibtwin run`",
                    socket_path, std::generic_category().message(errno)));
  }
  const Bytes name(reinterpret_cast<const std::uint8_t*>(host.data()), host.size());
  send_frame(*socket, {bytes_of(protocol::Request{.verb = protocol::Verb::hello}), name});
  constexpr int patience_ms = 60'000;
  pollfd answer{.fd = *socket, .events = POLLIN};
  protocol::Reply reply;
  Frame frame;
  if (poll(&answer, 1, patience_ms) != 1 || frame.receive(*socket) != Frame::Outcome::received ||
      frame.bytes().size() < sizeof reply) {
    throw Error(fmt::format("the simulator at {} does not answer", socket_path));
  }
  std::memcpy(&reply, frame.bytes().data(), sizeof reply);
  if (reply.error != 0) throw Error(std::string(text_of(frame.bytes().subspan(sizeof reply))));
}

}  // namespace ibtwin::server
