// Telling the shim's descriptors from all others.
//
// Each of ours carries its identity itself: a socket in its address, an attribute in its memfd's
// name. So they survive exec and any way of closing or copying, and the table here only has to
// remember which numbers are not worth asking about.
#pragma once

#include <array>
#include <cstdint>

namespace shim {

enum class Kind : std::uint8_t { foreign, umad, issm, attribute, attribute_writer };

using AttributePath = std::array<char, 104>;

struct Identity {
  Kind kind = Kind::foreign;
  /// O_RDONLY, O_WRONLY or O_RDWR.
  std::uint8_t access = 0;
  /// The socket's, which makes its address unique.
  std::uint32_t inode = 0;
  /// As the program knows it, without links.
  AttributePath path{};
  /// descriptor_changes(), before the kernel was asked.
  unsigned changes = 0;

  [[nodiscard]] bool is_device() const { return kind == Kind::umad || kind == Kind::issm; }
};

/// No lock, allocation or system call.
bool is_known_foreign(int fd);
bool has_used_devices();
Identity identify(int fd);
/// For a number that may have become one of ours.
void forget(int fd);
/// How often that has happened.
unsigned descriptors_made();

// After a number may have ceased to be what it was. Only trust.hpp needs to know.
void note_close(int fd);
void note_many_closes();
unsigned descriptor_changes();

long name_socket(int socket, Identity identity);
long create_attribute_file(const char* path, int flags);

}  // namespace shim
