// Telling the shim's descriptors from all others.
//
// Each of ours carries its identity itself: a socket in its address, an attribute in its memfd's
// name. So they survive exec and any way of closing or copying. A table remembers the answers, and
// the wrappers of all calls that close or copy a descriptor keep it true.
#pragma once

#include <array>
#include <cstdint>

#include "sim/host/file_rules.hpp"

namespace shim {

/// For `uverbs`, see uverbs.hpp.
enum class Kind : std::uint8_t { foreign, device, uverbs, attribute, attribute_writer };

using AttributePath = std::array<char, 104>;

struct Identity {
  Kind kind = Kind::foreign;
  /// Only for a device.
  ibtwin::host::FileKind file{};
  /// O_RDONLY, O_WRONLY or O_RDWR.
  std::uint8_t access = 0;
  /// The socket's, which makes its address unique.
  std::uint32_t inode = 0;
  /// As host::Sysfs names it.
  AttributePath path{};

  [[nodiscard]] bool is_device() const { return kind == Kind::device; }
  [[nodiscard]] const ibtwin::host::FileRules& rules() const { return rules_of(file); }
};

/// Asks the kernel, unless the descriptor is known to be foreign.
Identity identify(int fd);

// These three take no lock, allocate nothing and make no system call.
bool is_known_foreign(int fd);
/// The inode of a device that is open for reading and writing. 0 for all else, and if not known.
std::uint32_t known_device(int fd);
bool has_used_devices();

/// False after vfork, when the child has its own descriptors but its parent's memory.
bool owns_descriptor_table();

/// For a number that may have become one of ours.
void forget(int fd);
/// Call it both before and after those numbers are closed: before, since another thread may get one
/// of them at once, and after, since another may have used one in between.
void forget_devices(unsigned first, unsigned last);
/// How often forget() has been called.
unsigned descriptors_made();

long name_socket(int socket, Identity identity);
long create_attribute_file(const char* path, int flags);

}  // namespace shim
