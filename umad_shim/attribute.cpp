#include "attribute.hpp"

#include <cstring>

#include "libibumad_reads.hpp"
#include "simulator.hpp"
#include "uverbs.hpp"

namespace shim {
namespace {

struct Value {
  std::array<char, 4096> text;
  /// Or a negated errno.
  long size = -ENOENT;
  /// For how long it is current, as a value of Status::changes. 0 if it may change at any time.
  std::uint64_t valid_for = 0;
};

/// Nearly every open is followed by one read, which need not get the value a second time.
struct JustOpened {
  int fd = -1;
  std::uint64_t valid_for = 0;
  /// What that read gives, if it fails.
  long error = 0;
  unsigned descriptors_made = 0;
};
constinit thread_local JustOpened just_opened __attribute__((tls_model("initial-exec")));

bool find_in_cache(const char* path, Value& value) {
  const Home* home = find_home();
  if (home == nullptr || has_server_ended()) return false;
  const protocol::Status& status = *home->status;
  const std::uint64_t changes = status.changes;
  const std::uint64_t key = protocol::attribute_key(home->host, path);
  const auto* cached = protocol::Status::place_of(status, key, changes);
  if (cached == nullptr || cached->valid_for != changes || cached->key != key) return false;
  std::memcpy(value.text.data(), cached->text.data(), cached->text.size());
  value.size = cached->size;
  value.valid_for = changes;
  // The server may have reused the place meanwhile, but only after a change.
  std::atomic_thread_fence(std::memory_order_acquire);
  return status.changes == changes;
}

Value fetch_unchanged(const char* path) {
  Value value;
  if (find_in_cache(path, value)) return value;
  const Owned socket = start(protocol::Opcode::read_attribute, path, std::strlen(path));
  value.size = socket ? receive_reply(*socket, value.text) : *socket;
  value.valid_for = 0;
  if (Value cached; value.size >= 0 && find_in_cache(path, cached)) value = cached;
  return value;
}

Value fetch(const char* path) {
  Value value = fetch_unchanged(path);
  if (value.size > 0) clear_unused_gid(path, std::span(value.text).first(value.size));
  return value;
}

/// stdio writes without passing a wrapper, so the descriptor itself must lead to the simulator.
long open_for_writing(const char* path, int flags) {
  Owned socket = start(protocol::Opcode::write_attribute, path, std::strlen(path));
  if (!socket) return *socket;
  Identity identity{.kind = Kind::attribute_writer, .access = O_WRONLY};
  std::strncpy(identity.path.data(), path, identity.path.size() - 1);
  long result = receive_reply(*socket);
  if (result >= 0) result = name_socket(*socket, identity);
  if (result >= 0 && (flags & O_CLOEXEC) == 0) sys(SYS_fcntl, *socket, F_SETFD, 0);
  return result < 0 ? result : socket.release();
}

}  // namespace

long open_attribute(const char* path, int flags, void* caller) {
  if ((flags & O_ACCMODE) != O_RDONLY) return open_for_writing(path, flags);
  const Value value = fetch(path);
  if (value.size == -ENODEV) return value.size;
  if (value.size >= 0 && is_in_libibumad(caller) &&
      hold_value(std::span(value.text).first(value.size))) {
    return held_value_fd;
  }
  Owned file(create_attribute_file(path, flags));
  if (!file) return *file;
  // Any other error is the driver's, and shows when the file is read.
  if (value.size < 0) {
    just_opened = {.fd = *file, .error = value.size};
    return file.release();
  }
  const long written = sys(SYS_pwrite64, *file, value.text.data(), value.size, 0L);
  if (written < 0) return written;
  just_opened = {.fd = *file, .valid_for = value.valid_for, .descriptors_made = descriptors_made()};
  return file.release();
}

bool is_cached_attribute(const char* path) {
  Value value;
  return find_in_cache(path, value);
}

bool take_fresh_attribute(int fd) {
  if (just_opened.fd != fd || just_opened.error != 0) return false;
  const JustOpened last = std::exchange(just_opened, {});
  return last.descriptors_made == descriptors_made() && !has_server_ended() &&
         last.valid_for == find_home()->status->changes;
}

long refresh_attribute(int fd, const Identity& identity) {
  const JustOpened last = std::exchange(just_opened, {});
  if (last.fd == fd && last.error != 0) return last.error;
  const Value value = fetch(identity.path.data());
  if (value.size < 0) return value.size;
  const long written = sys(SYS_pwrite64, fd, value.text.data(), value.size, 0L);
  return written < 0 ? written : sys(SYS_ftruncate, fd, value.size);
}

}  // namespace shim
