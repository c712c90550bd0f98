// The calls that can take pages of the heap away from a program: see buffers.cpp.
#include <sys/mman.h>

#include "buffers.hpp"
#include "libc.hpp"

// Allocators call these with their locks held, which is no moment to ask the dynamic linker.
namespace shim {
namespace {

auto next_munmap() { return IBTWIN_NEXT(munmap); }
auto next_mprotect() { return IBTWIN_NEXT(mprotect); }

__attribute__((constructor)) void look_up_memory_calls() {
  next_munmap();
  next_mprotect();
}

}  // namespace
}  // namespace shim

IBTWIN_EXPORT int munmap(void* start, size_t size) noexcept {
  shim::note_memory_change(start, size);
  return shim::next_munmap()(start, size);
}

IBTWIN_EXPORT int mprotect(void* start, size_t size, int access) noexcept {
  shim::note_memory_change(start, size);
  return shim::next_mprotect()(start, size, access);
}
