#include "libibumad_reads.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "libc.hpp"

namespace shim {
namespace {

struct HeldValue {
  bool is_open = false;
  std::size_t unread = 0;
  /// The value ends where this does.
  std::array<char, 48> text{};
};
constinit thread_local HeldValue held_value __attribute__((tls_model("initial-exec")));

}  // namespace

bool is_in_libibumad([[maybe_unused]] void* address) {
#if __GLIBC_PREREQ(2, 35)
  // Unlike dladdr, it takes no lock and searches no symbols.
  const KeptErrno kept;
  dl_find_object found;
  return IBTWIN_NEXT(_dl_find_object)(address, &found) == 0 &&
         std::strstr(found.dlfo_link_map->l_name, "/libibumad.so") != nullptr;
#else
  return false;
#endif
}

bool hold_value(std::span<const char> value) {
  if (value.size() > held_value.text.size() || std::exchange(held_value.is_open, true))
    return false;
  std::ranges::copy(value, held_value.text.end() - value.size());
  held_value.unread = value.size();
  return true;
}

long read_held_value(void* buffer, std::size_t size) {
  if (!held_value.is_open) return -EBADF;
  const std::size_t count = std::min(size, held_value.unread);
  std::copy_n(held_value.text.end() - held_value.unread, count, static_cast<char*>(buffer));
  held_value.unread -= count;
  return static_cast<long>(count);
}

long close_held_value() { return std::exchange(held_value.is_open, false) ? 0 : -EBADF; }

}  // namespace shim
