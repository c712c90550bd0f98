// The calls that take pages away from a program, which ends all trust in them: see buffers.hpp.
#include <sys/mman.h>

#include "buffers.hpp"
#include "libc.hpp"

namespace shim {
namespace {

auto next_munmap() { return IBTWIN_NEXT(munmap); }
auto next_mprotect() { return IBTWIN_NEXT(mprotect); }

/// Allocators call these with their locks held, which is no moment to ask the dynamic linker.
__attribute__((constructor)) void look_up_memory_calls() {
  next_munmap();
  next_mprotect();
}

int after_losing_pages(int result) {
  forget_pages();
  return result;
}

}  // namespace
}  // namespace shim

IBTWIN_EXPORT int munmap(void* start, size_t size) noexcept {
  return shim::after_losing_pages(shim::next_munmap()(start, size));
}

IBTWIN_EXPORT int mprotect(void* start, size_t size, int access) noexcept {
  return shim::after_losing_pages(shim::next_mprotect()(start, size, access));
}
