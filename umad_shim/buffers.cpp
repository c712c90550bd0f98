#include "buffers.hpp"

#include <array>

#include "libc.hpp"

namespace shim {
namespace {

/// Pages that a thread has used without a fault, and in which term.
struct GoodPages {
  std::int64_t term = 0;
  unsigned losses = 0;
  std::array<std::uintptr_t, 16> numbers{};
};
constinit thread_local GoodPages read_from __attribute__((tls_model("initial-exec")));
constinit thread_local GoodPages written_to __attribute__((tls_model("initial-exec")));
constinit std::atomic<unsigned> page_losses;

/// The kernel is asked about a byte of each page.
template <class Probe>
bool check(GoodPages& good, const void* buffer, std::size_t size, std::int64_t term, Probe probe) {
  constexpr std::uintptr_t smallest_page = 4096;
  const unsigned losses = page_losses;
  if (term == 0 || term != good.term || losses != good.losses)
    good = {.term = term, .losses = losses};
  const auto is_good = [&](std::uintptr_t address) {
    const std::uintptr_t page = address / smallest_page;
    std::uintptr_t& known = good.numbers[page % good.numbers.size()];
    if (page == 0 || (known != page && !probe(address))) return false;
    known = page;
    return true;
  };
  const auto start = reinterpret_cast<std::uintptr_t>(buffer);
  return is_good(start) && is_good(start + size - 1);
}

}  // namespace

void forget_pages() { ++page_losses; }

bool can_read(const void* buffer, std::size_t size, std::int64_t term) {
  return check(read_from, buffer, size, term, [](std::uintptr_t address) {
    // It reads the mask before it rejects the operation.
    constexpr std::uintptr_t mask_size = 8;
    return sys(SYS_rt_sigprocmask, -1L, address / mask_size * mask_size, nullptr, mask_size) !=
           -EFAULT;
  });
}

bool can_overwrite(void* buffer, std::size_t size, std::int64_t term) {
  return check(written_to, buffer, size, term, [](std::uintptr_t address) {
    return sys(SYS_rt_sigpending, address, 1L) != -EFAULT;
  });
}

}  // namespace shim
