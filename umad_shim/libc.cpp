#include "libc.hpp"

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>

// Lets a program that is linked to libasan start with the shim before it. The shim replaces no
// allocator, so the order does no harm.
IBTWIN_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }

namespace shim {
namespace {

long unavailable() { return fail<long>(ENOSYS); }

/// Before glibc 2.36, dlsym gave the oldest version of these, which behaves differently.
void* current_version(const char* name) {
  const auto is = [&](const char* prefix) {
    return std::strncmp(name, prefix, std::strlen(prefix)) == 0;
  };
  const char* version = nullptr;
  if (is("realpath")) version = "GLIBC_2.3";
  if (is("nftw")) version = "GLIBC_2.3.3";
  if (is("glob")) version = "GLIBC_2.27";
  void* plain = dlsym(RTLD_NEXT, name);
  void* current = version == nullptr ? nullptr : dlvsym(RTLD_NEXT, name, version);
  Dl_info plain_home{};
  Dl_info current_home{};
  // Another preload's definition has no version, and must not be passed over.
  const bool both_in_libc = current != nullptr && dladdr(plain, &plain_home) != 0 &&
                            dladdr(current, &current_home) != 0 &&
                            plain_home.dli_fbase == current_home.dli_fbase;
  return both_in_libc ? current : plain;
}

}  // namespace

void* look_up(std::atomic<void*>& found, const char* name) {
  void* function = found.load(std::memory_order_relaxed);
  if (function != nullptr) return function;
  const KeptErrno kept;
  function = current_version(name);
  if (function == nullptr) function = reinterpret_cast<void*>(&unavailable);
  found.store(function, std::memory_order_relaxed);
  return function;
}

bool is_available(void* function) { return function != reinterpret_cast<void*>(&unavailable); }

long describe(int fd, std::span<char> target) {
  std::array<char, 32> link{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", fd);
  const long size = sys(SYS_readlinkat, AT_FDCWD, link.data(), target.data(), target.size() - 1);
  target[size < 0 ? 0 : size] = '\0';
  return size;
}

void complain(const char* format, ...) {
  static constinit std::atomic_flag has_complained;
  if (has_complained.test_and_set()) return;
  const KeptErrno kept;
  std::array<char, 1024> line{"ibtwin: "};
  const std::size_t start = std::strlen(line.data());
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(&line[start], line.size() - start, format, arguments);
  va_end(arguments);
  const std::size_t size = std::strlen(line.data());
  line[size] = '\n';
  sys(SYS_write, STDERR_FILENO, line.data(), size + 1);
}

}  // namespace shim
