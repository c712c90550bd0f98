#include "buffers.hpp"

#include <linux/futex.h>
#include <sys/uio.h>

#include <cstdlib>
#include <cstring>

#include "libc.hpp"

extern "C" __attribute__((weak, visibility("default"))) void __asan_init();

namespace shim {
namespace {

constexpr std::uintptr_t smallest_page = 4096;
constexpr std::uintptr_t probe_size = 4;

/// All memory from here up to the program break can be read and written. Once the program has
/// unmapped or protected any of it, this is past every address.
constinit std::atomic<std::uintptr_t> heap_start = UINTPTR_MAX;

std::uintptr_t address_of(const void* place) { return reinterpret_cast<std::uintptr_t>(place); }
/// libc knows it without a system call.
std::uintptr_t program_break() { return address_of(sbrk(0)); }

__attribute__((constructor)) void find_heap() { heap_start = program_break(); }

constinit std::atomic<std::uint64_t> writes_begun;
constinit std::atomic<std::uint64_t> writes_ended;

constinit bool is_under_valgrind = false;

__attribute__((constructor)) void look_for_valgrind() {
  const char* preloads = std::getenv("LD_PRELOAD");
  is_under_valgrind = preloads != nullptr && std::strstr(preloads, "vgpreload_") != nullptr;
}

/// valgrind checks the buffer of a system call before the kernel refuses the offset.
void show_to_valgrind(long call, int fd, const void* buffer, std::size_t size) {
  if (is_under_valgrind) sys(call, fd, buffer, size, -1L);
}

/// For memory outside the heap, `probe` has the kernel touch four bytes in each page.
template <class Probe>
bool copy_checked(void* to, const void* from, std::size_t size, const void* buffer, Probe probe) {
  const std::uintptr_t first = address_of(buffer);
  const std::uintptr_t last = first + size - 1;
  if (first < smallest_page || last < first) return false;
  if (first < heap_start || last >= program_break()) {
    if (probe(first) == -EFAULT) return false;
    if (first / smallest_page != last / smallest_page && probe(last) == -EFAULT) return false;
  }
  // A real call and not inline code, so that AddressSanitizer sees a buffer that is too short.
  const volatile auto copy = &std::memcpy;
  copy(to, from, size);
  return true;
}

}  // namespace

void note_memory_change(const void* start, std::size_t size) {
  if (address_of(start) + size + smallest_page > heap_start && address_of(start) < program_break())
    heap_start = UINTPTR_MAX;
}

WriteUnderWay::WriteUnderWay() {
  if (&__asan_init != nullptr) ++writes_begun;
}

WriteUnderWay::~WriteUnderWay() {
  if (&__asan_init != nullptr) ++writes_ended;
}

void WriteUnderWay::await_all() {
  // A write may never end, if this is a signal's handler or a forked child.
  constexpr int most_pauses = 5000;
  constexpr timespec pause{0, 50'000};
  const std::uint64_t begun = writes_begun;
  for (int pauses = 0; writes_ended < begun && pauses < most_pauses; ++pauses)
    sys(SYS_nanosleep, &pause, nullptr);
}

void announce_write(int fd, const void* buffer, std::size_t size) {
  show_to_valgrind(SYS_pwrite64, fd, buffer, size);
}

void announce_read(int fd, void* buffer, std::size_t size) {
  show_to_valgrind(SYS_pread64, fd, buffer, size);
}

bool copy_from_user(void* to, const void* buffer, std::size_t size) {
  // A copy by the kernel is defined, so that valgrind reports no uninitialised byte a second time.
  if (is_under_valgrind) {
    const iovec ours{to, size};
    const iovec theirs{const_cast<void*>(buffer), size};
    const long copied = sys(SYS_process_vm_readv, sys(SYS_getpid), &ours, 1L, &theirs, 1L, 0L);
    if (copied >= 0 || copied == -EFAULT) return copied == static_cast<long>(size);
  }
  return copy_checked(to, buffer, size, buffer, [](std::uintptr_t address) {
    // It reads the word, and then wakes and moves no waiters.
    const std::uintptr_t word = address / probe_size * probe_size;
    return sys(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, word, 0);
  });
}

bool copy_to_user(void* buffer, const void* from, std::size_t size) {
  return copy_checked(buffer, from, size, buffer, [&](std::uintptr_t address) {
    const std::uintptr_t last_word = address_of(buffer) + size - probe_size;
    return sys(SYS_getcpu, address < last_word ? address : last_word, nullptr, nullptr);
  });
}

bool is_writable(void* buffer, std::size_t size) {
  const iovec place{buffer, size};
  const long copied = sys(SYS_process_vm_writev, sys(SYS_getpid), &place, 1L, &place, 1L, 0L);
  // Any other error comes from a sandbox that refuses the call.
  return copied < 0 ? copied != -EFAULT : copied == static_cast<long>(size);
}

}  // namespace shim
