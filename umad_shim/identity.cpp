#include "identity.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdio>
#include <cstring>
#include <string_view>

#include "libc.hpp"

namespace shim {
namespace {

enum class Seen : std::uint8_t { unknown, foreign, socket };

// Untouched pages cost nothing. Higher numbers work too, but are asked about at every use.
constinit std::array<std::atomic<Seen>, 1U << 20U> seen{};
constinit std::atomic<long> owner;
constinit std::atomic<bool> has_seen_socket;
constinit std::atomic<unsigned> change_count;
constinit std::atomic<unsigned> made_count;

/// An abstract address. Nothing listens on it.
struct SocketName {
  sa_family_t family = AF_UNIX;
  std::array<char, 8> mark{"\0ibtwin"};
  Kind kind{};
  std::uint8_t access = 0;
  std::uint32_t inode = 0;
  std::array<char, 92> path{};
};
static_assert(sizeof(SocketName) <= sizeof(sockaddr_un));

constexpr std::string_view memfd_link = "/memfd:ibtwin:";

void claim_table() { owner = sys(SYS_getpid); }

__attribute__((constructor)) void on_load() {
  claim_table();
  pthread_atfork(nullptr, nullptr, claim_table);
}

bool is_in_table(int fd) { return static_cast<unsigned>(fd) < seen.size(); }

void remember(int fd, Seen kind) {
  // After vfork the child has its own descriptors, but its parent's memory.
  if (is_in_table(fd) && (kind != Seen::foreign || owner == sys(SYS_getpid))) seen[fd] = kind;
}

bool identify_socket(int fd, Identity& identity) {
  SocketName name{.mark = {}};
  const unsigned changes = change_count;
  socklen_t size = sizeof name;
  if (sys(SYS_getsockname, fd, &name, &size) < 0 || size != sizeof name || name.family != AF_UNIX ||
      name.mark != SocketName{}.mark) {
    return false;
  }
  identity = {.kind = name.kind, .access = name.access, .inode = name.inode, .changes = changes};
  std::memcpy(identity.path.data(), name.path.data(), name.path.size());
  return true;
}

bool identify_attribute(int fd, Identity& identity) {
  std::array<char, 160> target{};
  describe(fd, target);
  if (!std::string_view(target.data()).starts_with(memfd_link)) return false;
  const char* path = &target[memfd_link.size()];
  // The link ends in " (deleted)".
  const std::size_t size = std::strcspn(path, " ");
  if (size >= identity.path.size()) return false;
  identity = {.kind = Kind::attribute, .access = O_RDONLY};
  std::memcpy(identity.path.data(), path, size);
  return true;
}

}  // namespace

bool is_known_foreign(int fd) {
  return fd < 0 || (is_in_table(fd) && seen[fd].load(std::memory_order_relaxed) == Seen::foreign);
}

bool has_used_devices() { return has_seen_socket.load(std::memory_order_relaxed); }

Identity identify(int fd) {
  Identity identity;
  if (is_known_foreign(fd)) return identity;
  const Seen last = is_in_table(fd) ? seen[fd].load() : Seen::unknown;
  if (last == Seen::socket && identify_socket(fd, identity)) return identity;
  if (last == Seen::socket) note_close(fd);

  struct stat status {};
  if (sys(SYS_fstat, fd, &status) < 0) return identity;
  if (S_ISSOCK(status.st_mode) && identify_socket(fd, identity)) {
    has_seen_socket = true;
    remember(fd, Seen::socket);
  } else if (S_ISREG(status.st_mode) && status.st_nlink == 0 && identify_attribute(fd, identity)) {
    forget(fd);
  } else {
    remember(fd, Seen::foreign);
  }
  return identity;
}

unsigned descriptors_made() { return made_count; }

void forget(int fd) {
  ++made_count;
  note_close(fd);
  remember(fd, Seen::unknown);
}

void note_close(int fd) {
  if (fd >= 0 && (!is_in_table(fd) || seen[fd] == Seen::socket)) ++change_count;
}

void note_many_closes() { ++change_count; }

unsigned descriptor_changes() { return change_count; }

long name_socket(int socket, Identity identity) {
  struct stat status {};
  sys(SYS_fstat, socket, &status);
  SocketName name{.kind = identity.kind,
                  .access = identity.access,
                  .inode = static_cast<std::uint32_t>(status.st_ino)};
  std::memcpy(name.path.data(), identity.path.data(), name.path.size() - 1);
  forget(socket);
  return sys(SYS_bind, socket, &name, sizeof name);
}

long create_attribute_file(const char* path, int flags) {
  std::array<char, 160> name{};
  std::snprintf(name.data(), name.size(), "ibtwin:%s", path);
  const int memfd_flags = (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0;
  const auto fd = static_cast<int>(sys(SYS_memfd_create, name.data(), memfd_flags));
  if (fd >= 0) forget(fd);
  return fd;
}

}  // namespace shim
