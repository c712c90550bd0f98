#include "buffers.hpp"

#include <cstdint>

#include "libc.hpp"

namespace shim {
namespace {

/// The pages that a thread has used without a fault, and how often in a row.
struct Streak {
  std::uintptr_t first = 0;
  std::uintptr_t last = 0;
  unsigned count = 0;
};
constinit thread_local Streak read_from __attribute__((tls_model("initial-exec")));
constinit thread_local Streak written_to __attribute__((tls_model("initial-exec")));

/// The kernel is asked about a byte of each page, except in a tight loop over one buffer.
template <class Probe>
bool check(Streak& streak, const void* buffer, std::size_t size, bool is_busy, Probe probe) {
  constexpr std::uintptr_t smallest_page = 4096;
  constexpr unsigned tight_loop = 256;
  const auto start = reinterpret_cast<std::uintptr_t>(buffer);
  const std::uintptr_t end = start + size - 1;
  Streak next{.first = start / smallest_page, .last = end / smallest_page};
  if (is_busy && next.first == streak.first && next.last == streak.last) {
    if (streak.count == tight_loop) return true;
    next.count = streak.count + 1;
  }
  const bool is_good = next.first != 0 && probe(start) && (next.first == next.last || probe(end));
  streak = is_good ? next : Streak{};
  return is_good;
}

}  // namespace

bool can_read(const void* buffer, std::size_t size, bool is_busy) {
  return check(read_from, buffer, size, is_busy, [](std::uintptr_t address) {
    // It reads the mask before it rejects the operation.
    constexpr std::uintptr_t mask_size = 8;
    return sys(SYS_rt_sigprocmask, -1L, address / mask_size * mask_size, nullptr, mask_size) !=
           -EFAULT;
  });
}

bool can_overwrite(void* buffer, std::size_t size, bool is_busy) {
  return check(written_to, buffer, size, is_busy, [](std::uintptr_t address) {
    return sys(SYS_rt_sigpending, address, 1L) != -EFAULT;
  });
}

}  // namespace shim
