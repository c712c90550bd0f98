// What the shim and the server say to each other. It is private: both come from one build.
//
// Every connection is a SOCK_SEQPACKET socket whose first frame says what it is for. That of an
// open device file is the program's own descriptor. Calls travel towards the server on it, and only
// wakeups travel back, so that it is readable when the file is. Messages and the results of calls
// go through shared memory: see channel.hpp.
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

inline constexpr std::uint32_t version = 0x1b7'0005;

inline constexpr const char* socket_variable = "IBTWIN_SOCKET";
inline constexpr const char* host_variable = "IBTWIN_HOST";
/// If it is set, it is what gethostname and uname give.
inline constexpr const char* host_name_variable = "IBTWIN_HOSTNAME";

/// The name of the directory that stands for / in a host's tree of empty files. An attribute's
/// file holds its own path, and a device's holds MAJOR:MINOR.
inline constexpr const char* tree_root = "/.ibtwin-root";

/// A longer payload travels as a memfd attached to its frame.
inline constexpr std::size_t max_inline = 4096;
inline constexpr std::size_t max_write = std::size_t{1} << 30U;

enum class Opcode : std::uint32_t {
  // These start a connection, and get a Reply on it.
  /// With a host's name. Gives its number, its tree and the Status, or an error with a text.
  hello,
  /// With a path. Gives the text.
  read_attribute,
  /// With a path. Each later packet is a value to store, with no Request before it.
  write_attribute,
  /// With an Open. Gives the file's Channel, attached.
  open_device,
  /// With a control request, as JSON. Gives the response, attached.
  control,
  /// With a name. Gives that host's IP address, as a text.
  resolve,

  // Calls on an open device file, whose Reply goes into one of its channel's answers.
  /// With the bytes, or with none and a memfd that holds them.
  write,
  /// With its request as the number, and what its argument points to.
  ioctl,
  /// Gives the size and the start of the oldest message, and writes all of it to an attached memfd.
  /// The size is 0 if that message is now in the ring.
  peek,
  /// Removes the message that `peek` gave.
  pop,
  /// Does only what every call does: the posted writes are carried out, and the wakeups sent.
  sync,
  /// Asks whether a read is to fail, while the Channel says that one might.
  check_read,
  /// Tells of a read that had too little room: the number is the room, and the payload the size.
  short_read,

  // Other frames of an open device file.
  /// With a Memory as the number. Gives its memfd, in a Reply that goes to the attached socket.
  get_memory,
  /// Says that a write has been posted, or a QP rung. It gets no answer.
  doorbell,

  /// Starts a connection too. Gives an Interface for each of the host's.
  interfaces,
};

/// A process asks for the channel after exec or dup. Only a uverbs file has queues.
enum class Memory : std::uint32_t { channel, queues };

/// What the server needs to know to decide whether it should spin.
struct Sender {
  std::int32_t cpu = 0;
  std::uint32_t has_reading_thread = 0;
};

struct Request {
  std::uint32_t version = protocol::version;
  Opcode opcode{};
  /// At the start of a connection, the host.
  std::uint32_t number = 0;
  /// Which of the channel's answers a call has reserved, and what marks it as this call's.
  std::uint32_t answer = 0;
  std::uint32_t ticket = 0;
  Sender sender;
};

struct Open {
  /// A host::FileKind.
  std::uint32_t kind = 0;
  /// The N of umadN.
  std::uint32_t index = 0;
  /// Whether the Reply is to wait until a file that another program holds is free.
  std::uint32_t may_sleep = 0;
};

/// A network interface of a simulated host.
struct Interface {
  using LinkAddress = std::array<std::uint8_t, 20>;

  std::array<char, 16> name{};
  std::uint32_t index = 0;
  std::uint32_t mtu = 0;
  /// In host order, and 0 if it has none.
  std::uint32_t address = 0;
  std::uint8_t prefix_length = 0;
  std::uint8_t is_infiniband = 0;
  std::uint8_t has_carrier = 0;
  std::uint8_t link_address_size = 0;
  LinkAddress link_address{};
  LinkAddress link_broadcast{};
};
inline constexpr std::size_t max_interfaces = 1024;

/// A text may follow.
struct Reply {
  std::int32_t error = 0;
  std::uint32_t value = 0;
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
