#include "attribute.hpp"

#include <cstring>

#include "p_key_scan.hpp"
#include "simulator.hpp"

namespace shim {
namespace {

using Value = std::array<char, 256>;

/// Nearly every open is followed at once by one read, which need not ask a second time.
struct JustOpened {
  int fd = -1;
  std::int64_t until = 0;
  /// What that read gives, if it fails.
  long error = 0;
  unsigned descriptors_made = 0;
};
constinit thread_local JustOpened just_opened __attribute__((tls_model("initial-exec")));
/// From then on a value can change at any time, without the shim seeing it.
constinit std::atomic<bool> has_opened_writer;

long fetch(const char* path, Value& value) {
  if (const std::string_view text = scanned_p_key(path); !text.empty()) {
    std::memcpy(value.data(), text.data(), text.size());
    return static_cast<long>(text.size());
  }
  const Owned socket = start({.opcode = protocol::Opcode::read_attribute}, path);
  return socket ? receive_reply(*socket, value) : *socket;
}

long fill(int fd, const Value& value, long size) {
  const long written = sys(SYS_pwrite64, fd, value.data(), size, 0L);
  return written < 0 ? written : sys(SYS_ftruncate, fd, size);
}

/// stdio writes without passing a wrapper, so the descriptor itself must lead to the simulator.
long open_for_writing(const char* path, int flags) {
  has_opened_writer = true;
  Owned socket = start({.opcode = protocol::Opcode::write_attribute}, path);
  if (!socket) return *socket;
  Identity identity{.kind = Kind::attribute_writer, .access = O_WRONLY};
  std::strncpy(identity.path.data(), path, identity.path.size() - 1);
  long result = receive_reply(*socket);
  if (result >= 0) result = name_socket(*socket, identity);
  if (result >= 0 && (flags & O_CLOEXEC) == 0) sys(SYS_fcntl, *socket, F_SETFD, 0);
  return result < 0 ? result : socket.release();
}

}  // namespace

long open_attribute(const char* path, int flags) {
  if ((flags & O_ACCMODE) != O_RDONLY) return open_for_writing(path, flags);
  Value value{};
  const long size = fetch(path, value);
  if (size == -ENODEV) return size;
  Owned file(create_attribute_file(path, flags));
  if (!file) return *file;
  // Any other error is the driver's, and shows when the file is read.
  if (size < 0) {
    just_opened = {.fd = *file, .error = size};
    return file.release();
  }
  if (const long result = sys(SYS_pwrite64, *file, value.data(), size, 0L); result < 0)
    return result;
  just_opened = {
      .fd = *file, .until = nanoseconds() + 100'000, .descriptors_made = descriptors_made()};
  return file.release();
}

void distrust_attributes() {
  end_p_key_scan();
  just_opened.until = 0;
}

bool take_fresh_attribute(int fd) {
  if (just_opened.fd != fd || just_opened.error != 0) return false;
  const JustOpened last = std::exchange(just_opened, {});
  return !has_opened_writer && last.descriptors_made == descriptors_made() &&
         nanoseconds() < last.until;
}

long refresh_attribute(int fd, const Identity& identity) {
  const JustOpened last = std::exchange(just_opened, {});
  if (last.fd == fd && last.error != 0) return last.error;
  Value value{};
  const long size = fetch(identity.path.data(), value);
  return size < 0 ? size : fill(fd, value, size);
}

}  // namespace shim
