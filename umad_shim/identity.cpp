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

/// An entry of the table is one of these two, or what known_device() gives.
constexpr std::uint32_t unknown = 0;
constexpr std::uint32_t foreign = 1;

// Untouched pages cost nothing. Higher numbers work too, but are asked about at every use.
constinit std::array<std::uint32_t, 1U << 20U> table{};
/// The process whose descriptors the table describes.
constinit std::atomic<long> owner;
/// One more than the highest number that has been a device.
constinit std::atomic<unsigned> devices_end;
constinit std::atomic<unsigned> made_count;

/// An abstract address. Nothing listens on it.
struct SocketName {
  sa_family_t family = AF_UNIX;
  std::array<char, 8> mark{"\0ibtwin"};
  Kind kind{};
  ibtwin::host::FileKind file{};
  std::uint8_t access = 0;
  std::array<char, 91> path{};
  std::uint32_t inode = 0;
};
static_assert(sizeof(SocketName) <= sizeof(sockaddr_un));

constexpr std::string_view memfd_link = "/memfd:ibtwin:";

void claim_table() { owner = sys(SYS_getpid); }

__attribute__((constructor)) void on_load() {
  claim_table();
  pthread_atfork(nullptr, nullptr, claim_table);
}

bool is_in_table(int fd) { return static_cast<unsigned>(fd) < table.size(); }

std::uint32_t entry_of(int fd) {
  return is_in_table(fd) ? std::atomic_ref(table[fd]).load() : unknown;
}

void remember(int fd, std::uint32_t entry) {
  if (is_in_table(fd) && (entry == unknown || owns_descriptor_table()))
    std::atomic_ref(table[fd]).store(entry);
}

bool identify_socket(int fd, Identity& identity) {
  SocketName name{.mark = {}};
  socklen_t size = sizeof name;
  if (sys(SYS_getsockname, fd, &name, &size) < 0 || size != sizeof name || name.family != AF_UNIX ||
      name.mark != SocketName{}.mark) {
    return false;
  }
  identity = {.kind = name.kind, .file = name.file, .access = name.access, .inode = name.inode};
  std::memcpy(identity.path.data(), name.path.data(), name.path.size());
  return true;
}

bool identify_memfd(int fd, Identity& identity) {
  std::array<char, 160> target{};
  describe(fd, target);
  if (!std::string_view(target.data()).starts_with(memfd_link)) return false;
  const char* path = &target[memfd_link.size()];
  // The link ends in " (deleted)".
  const std::size_t size = std::strcspn(path, " ");
  if (size >= identity.path.size()) return false;
  identity = {.kind = Kind::attribute, .access = O_RDONLY};
  if (std::string_view(path).starts_with("/dev/"))
    identity = {.kind = Kind::uverbs, .access = O_RDWR};
  std::memcpy(identity.path.data(), path, size);
  return true;
}

void remember_device(int fd, const Identity& identity) {
  const auto end = static_cast<unsigned>(fd) + 1;
  for (unsigned last = devices_end; last < end && !devices_end.compare_exchange_weak(last, end);) {
  }
  // daemon() and login_tty() replace the three standard descriptors without passing a wrapper.
  if (identity.access != O_RDWR || fd <= STDERR_FILENO || identity.inode <= foreign) return;
  remember(fd, identity.inode);
  // Another thread may have closed it since the kernel was asked.
  Identity now;
  if (!identify_socket(fd, now) || now.inode != identity.inode) remember(fd, unknown);
}

}  // namespace

bool owns_descriptor_table() { return owner == sys(SYS_getpid); }

bool is_known_foreign(int fd) { return fd < 0 || entry_of(fd) == foreign; }

std::uint32_t known_device(int fd) {
  const std::uint32_t entry = entry_of(fd);
  return entry == foreign ? 0 : entry;
}

bool has_used_devices() { return devices_end.load(std::memory_order_relaxed) != 0; }

Identity identify(int fd) {
  Identity identity;
  if (is_known_foreign(fd)) return identity;
  if (const std::uint32_t inode = known_device(fd)) {
    if (identify_socket(fd, identity) && identity.inode == inode) return identity;
    identity = {};
    remember(fd, unknown);
  }
  struct stat status {};
  if (sys(SYS_fstat, fd, &status) < 0) return identity;
  if (S_ISSOCK(status.st_mode) && identify_socket(fd, identity)) {
    if (identity.is_device()) remember_device(fd, identity);
  } else if (!S_ISREG(status.st_mode) || status.st_nlink != 0 || !identify_memfd(fd, identity)) {
    remember(fd, foreign);
  }
  return identity;
}

unsigned descriptors_made() { return made_count; }

void forget(int fd) {
  ++made_count;
  remember(fd, unknown);
}

void forget_devices(unsigned first, unsigned last) {
  for (unsigned fd = first; fd <= last && fd < devices_end; ++fd) {
    if (known_device(static_cast<int>(fd)) != 0) remember(static_cast<int>(fd), unknown);
  }
}

long name_socket(int socket, Identity identity) {
  struct stat status {};
  sys(SYS_fstat, socket, &status);
  SocketName name{.kind = identity.kind,
                  .file = identity.file,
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
