// A poll makes no system call. All that shows of it is the spin lock that the provider takes.
#include "polling.hpp"

#include <link.h>
#include <pthread.h>
#include <sched.h>

#include <cstring>

#include "libc.hpp"

namespace shim {
namespace {

constexpr unsigned locks_between_yields = 8;

constinit std::atomic<std::uintptr_t> provider_start;
constinit std::atomic<std::uintptr_t> provider_size;
__attribute__((tls_model("initial-exec"))) constinit thread_local unsigned idle_locks;

int note_if_provider(dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
  if (std::strstr(library->dlpi_name, "/librxe-rdmav") == nullptr) return 0;
  for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    provider_start = library->dlpi_addr + segment.p_vaddr;
    provider_size = segment.p_memsz;
  }
  return 1;
}

}  // namespace

void find_provider() { dl_iterate_phdr(note_if_provider, nullptr); }

void note_progress() { idle_locks = 0; }

}  // namespace shim

IBTWIN_EXPORT int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  const auto caller = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
  if (caller - shim::provider_start < shim::provider_size &&
      ++shim::idle_locks % shim::locks_between_yields == 0) {
    sched_yield();
  }
  return IBTWIN_NEXT(pthread_spin_lock)(lock);
}
