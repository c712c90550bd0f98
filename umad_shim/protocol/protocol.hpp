// What the shim and the server say to each other. It is private: both come from one build.
//
// Every connection is a SOCK_SEQPACKET socket whose first frame says what it is for. That of an
// open umad file is the program's own descriptor. Only messages travel towards the program on it,
// so it is readable when the file is. The results of calls go through shared memory, and so do
// the MADs of a busy file: see channel.hpp.
#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstring>

namespace ibtwin::protocol {

inline constexpr std::uint32_t version = 0x1b7'0003;

inline constexpr const char* socket_variable = "IBTWIN_SOCKET";
inline constexpr const char* host_variable = "IBTWIN_HOST";

/// The name of the directory that stands for / in a host's tree of empty files. An attribute's
/// file holds its own path, and a device's holds MAJOR:MINOR.
inline constexpr const char* tree_root = "/.ibtwin-root";

/// A longer payload travels as a memfd attached to its frame.
inline constexpr std::size_t max_inline = 4096;
inline constexpr std::size_t max_write = std::size_t{1} << 30U;

inline constexpr std::size_t max_p_keys = 128;
/// As in "0xffff\n".
inline constexpr std::size_t p_key_text_size = 7;

enum class Opcode : std::uint32_t {
  // These start a connection, and get a Reply.
  /// With a host's name. Gives its number and tree, or an error with a text.
  hello,
  /// With a path. Gives the text.
  read_attribute,
  /// With the path of a port's pkeys/. Gives the texts of its first files, one after the other.
  read_p_keys,
  /// With a path. Each later packet is a value to store, with no Request before it.
  write_attribute,
  /// Gives the file's Channel, attached.
  open_umad,
  /// The Reply comes when the file is free, unless `no_wait` is set.
  open_issm,
  /// With a control request, as JSON. Gives the response, attached.
  control,

  // Calls on an open umad file. The payload is the system call's argument.
  enable_pkey,
  register_agent,
  register_agent2,
  unregister_agent,
  write,
  /// Asks for the messages that the socket had no room for, and for those in the ring.
  refill,
  /// Asks whether a read is to fail, while the Channel says that one might.
  check_read,
  /// Tells of a read that had too little room, with a ShortRead.
  short_read,
  /// Gives the Channel again, after exec or dup. The Reply goes to the attached socket.
  rejoin,
  /// Says that there is a write in the ring. It gets no answer.
  doorbell,
};

struct Request {
  std::uint32_t version = protocol::version;
  Opcode opcode{};
  std::uint32_t host = 0;
  /// The N of umadN or issmN.
  std::uint32_t index = 0;
  std::uint32_t no_wait = 0;
  /// Where a call wants its Answer, and what marks it as this call's.
  std::uint32_t slot = 0;
  std::uint32_t ticket = 0;
};

/// A text may follow.
struct Reply {
  std::int32_t error = 0;
  std::uint32_t value = 0;
};

/// Followed by what read() returns. Of a long message only the start follows, and all is attached.
struct Delivery {
  std::uint32_t sequence = 0;
  std::uint32_t size = 0;
};

struct ShortRead {
  Delivery message;
  std::uint32_t room = 0;
};

/// Room to attach one descriptor to a frame.
struct alignas(cmsghdr) Attachment {
  std::array<char, CMSG_SPACE(sizeof(int))> space{};

  void lend_to(msghdr& message) {
    message.msg_control = space.data();
    message.msg_controllen = CMSG_LEN(sizeof(int));
  }

  void attach(msghdr& message, int fd) {
    lend_to(message);
    const cmsghdr header{
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(space.data(), &header, sizeof header);
    std::memcpy(&space[CMSG_LEN(0)], &fd, sizeof fd);
  }

  /// After recvmsg; -1 if none came.
  [[nodiscard]] int received(const msghdr& message) const {
    int fd = -1;
    if (message.msg_controllen >= CMSG_LEN(sizeof fd)) {
      std::memcpy(&fd, &space[CMSG_LEN(0)], sizeof fd);
    }
    return fd;
  }
};

/// Calls bind or connect. A path too long for an address is reached through its open directory.
inline int at_path(long system_call, int socket, const char* path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const auto fits = [](int size) { return size > 0 && size < int{sizeof address.sun_path}; };
  const auto call = [&] {
    return static_cast<int>(syscall(system_call, socket, &address, sizeof address));
  };
  if (fits(std::snprintf(address.sun_path, sizeof address.sun_path, "%s", path))) return call();

  errno = ENAMETOOLONG;
  const char* name = std::strrchr(path, '/');
  if (name == nullptr || name - path >= PATH_MAX) return -1;
  std::array<char, PATH_MAX> parent{};
  std::memcpy(parent.data(), path, static_cast<std::size_t>(name - path));
  const long directory = syscall(SYS_openat, AT_FDCWD, parent.data(), O_PATH | O_CLOEXEC);
  if (directory < 0) return -1;
  const int size = std::snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%ld%s",
                                 directory, name);
  const int result = fits(size) ? call() : -1;
  syscall(SYS_close, directory);
  return result;
}

}  // namespace ibtwin::protocol
