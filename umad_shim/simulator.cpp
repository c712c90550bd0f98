#include "simulator.hpp"

#include <poll.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

namespace shim {
namespace {

constinit std::atomic<const Home*> known_home;

Owned connect_to(const char* path) {
  const KeptErrno kept;
  Owned socket(sys(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  while (socket && protocol::at_path(SYS_connect, *socket, path) < 0) {
    if (errno != EINTR) return Owned(-errno);
  }
  return socket;
}

bool lacks_descriptors(long error) { return error == -EMFILE || error == -ENFILE; }

long receive(int socket, protocol::Reply& reply, std::span<char> text, Owned* attached,
             int flags = 0) {
  std::array<iovec, 2> parts{{{&reply, sizeof reply}, {text.data(), text.size()}}};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  protocol::Attachment attachment;
  if (attached != nullptr) attachment.lend_to(message);
  const long size = sys(SYS_recvmsg, socket, &message, flags | MSG_CMSG_CLOEXEC);
  if (size < long{sizeof reply}) return -ENODEV;
  if (attached != nullptr) *attached = Owned(attachment.received(message));
  return reply.error != 0 ? -reply.error : size - long{sizeof reply};
}

bool greet(Home& home, Quiet quiet) {
  const char* path = std::getenv(protocol::socket_variable);
  const char* name = std::getenv(protocol::host_variable);
  if (name == nullptr || *name == '\0')
    name = std::getenv("SIM_HOST");  // As ibsim's scripts set it.
  if (name == nullptr) name = "";
  if (path == nullptr || *path == '\0') {
    if (quiet == Quiet::no)
      complain("no simulator: IBTWIN_SOCKET is not set; use `ibtwin run` or `ibtwin exec`");
    return false;
  }
  std::strncpy(home.socket.data(), path, home.socket.size() - 1);
  const Owned socket = connect_to(path);
  protocol::Reply reply;
  long result = *socket;
  if (socket)
    result = send_frame(*socket, {.opcode = protocol::Opcode::hello}, name,
                        strnlen(name, protocol::max_inline));
  Owned memfd;
  if (result >= 0)
    result = receive(*socket, reply, std::span(home.tree).first(PATH_MAX - 1), &memfd);
  if (result >= 0) home.status = map_shared<const protocol::Status>(memfd, PROT_READ);
  if (result >= 0 && home.status == nullptr) result = memfd ? -ENOMEM : -EMFILE;
  home.host = reply.value;
  if (result >= 0 || quiet == Quiet::yes) return result >= 0;
  if (reply.error != 0) {
    complain("%s", home.tree.data());
  } else {
    complain("no simulator at %s (%s); start one with `ibtwin serve`, or use `ibtwin run`", path,
             std::strerror(static_cast<int>(-result)));
  }
  return false;
}

}  // namespace

const Home* find_home(Quiet quiet) {
  if (const Home* known = known_home.load()) return known;
  const KeptErrno kept;
  // Threads may race here, and a signal handler may interrupt, so each fills memory of its own.
  void* memory =
      mmap(nullptr, sizeof(Home), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  Home* home = new (memory) Home;
  const Home* first = nullptr;
  if (greet(*home, quiet) && known_home.compare_exchange_strong(first, home)) return home;
  if (home->status != nullptr) sys(SYS_munmap, home->status, sizeof *home->status);
  munmap(memory, sizeof(Home));
  return first;
}

Owned start(protocol::Opcode opcode, const void* payload, std::size_t size) {
  const Home* home = find_home();
  if (home == nullptr) return Owned(-ENODEV);
  Owned socket = connect_to(home->socket.data());
  if (lacks_descriptors(*socket)) return socket;
  if (socket && send_frame(*socket, {.opcode = opcode, .number = home->host}, payload, size) >= 0)
    return socket;
  report_loss();
  return Owned(-ENODEV);
}

long send_frame(int socket, const protocol::Request& request, const void* payload, std::size_t size,
                int attached) {
  std::array<iovec, 2> parts{{{const_cast<protocol::Request*>(&request), sizeof request},
                              {const_cast<void*>(payload), size}}};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  protocol::Attachment attachment;
  if (attached >= 0) attachment.attach(message, attached);
  while (true) {
    const long result = sys(SYS_sendmsg, socket, &message, MSG_NOSIGNAL);
    if (result != -EAGAIN) return result;
    pollfd room{.fd = socket, .events = POLLOUT};
    sys(SYS_ppoll, &room, 1, nullptr, nullptr, 0);
  }
}

long receive_reply(int socket, std::span<char> text, Owned* attached, int flags) {
  protocol::Reply reply;
  return receive(socket, reply, text, attached, flags);
}

bool has_server_ended() {
  const Home* home = known_home.load();
  return home != nullptr && home->status->has_server_ended();
}

bool has_hung_up(int socket) {
  pollfd state{.fd = socket};
  timespec no_wait{};
  return sys(SYS_ppoll, &state, 1, &no_wait, nullptr, 0) > 0;
}

void report_loss() {
  complain("the simulated device has been removed, or the simulator has ended");
}

}  // namespace shim
