// Reaching what lies behind the shim.
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

// Wrappers are never noexcept unless libc's are: a cancelled thread unwinds through them.
#define IBTWIN_EXPORT extern "C" __attribute__((visibility("default")))

// The next definition of a wrapped function: libc's, or another preload's. Wrappers can run before
// any constructor, so it is looked up at first use.
#define IBTWIN_NEXT(name)                                                    \
  ([] {                                                                      \
    static constinit std::atomic<void*> next_;                               \
    return reinterpret_cast<decltype(&::name)>(shim::look_up(next_, #name)); \
  }())

namespace shim {

/// Sets errno and gives the value by which a function of that type fails.
template <class Result = int>
Result fail(int error) {
  errno = error;
  if constexpr (std::is_pointer_v<Result>) {
    return nullptr;
  } else {
    return -1;
  }
}

/// For an argument that libc declares as never null. GCC would believe that, whatever its flags.
inline bool is_null(const void* argument) {
  asm("" : "+r"(argument));
  return argument == nullptr;
}

/// Keeps the shim's own failures from showing in errno.
class KeptErrno {
 public:
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  ~KeptErrno() { errno = kept_; }

 private:
  int kept_ = errno;
};

/// A function that this libc lacks fails with ENOSYS.
void* look_up(std::atomic<void*>& found, const char* name);
/// Whether look_up has given the function itself, and not what stands in for one that is lacking.
bool is_available(void* function);

/// The shim's own system calls. They reach no device and are no cancellation points. A failure
/// gives the negated errno and leaves errno alone, as do all the shim's inner functions.
template <class... Arguments>
long sys(long number, Arguments... arguments) {
  const KeptErrno kept;
  while (true) {
    const long result = syscall(number, arguments...);
    if (result >= 0) return result;
    if (errno != EINTR) return -errno;
  }
}

/// From the inner convention to libc's.
template <class Result = int>
Result to_libc(long result) {
  return result < 0 ? fail<Result>(static_cast<int>(-result)) : static_cast<Result>(result);
}

/// A descriptor of the shim's own, or the negated errno of the call that should have made it.
class Owned {
 public:
  explicit Owned(long fd = -EBADF) : fd_(static_cast<int>(fd)) {}
  Owned(Owned&& other) noexcept : fd_(other.release()) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Owned() {
    if (fd_ >= 0) sys(SYS_close, fd_);
  }

  explicit operator bool() const { return fd_ >= 0; }
  int operator*() const { return fd_; }
  int release() { return std::exchange(fd_, -EBADF); }

 private:
  int fd_;
};

/// Null if it fails.
template <class Shared>
Shared* map_shared(const Owned& memfd, int access) {
  const long address = sys(SYS_mmap, nullptr, sizeof(Shared), access, MAP_SHARED, long{*memfd}, 0L);
  return address < 0 ? nullptr : reinterpret_cast<Shared*>(address);  // NOLINT(*-no-int-to-ptr)
}

/// What /proc says a descriptor is, as a string. Gives its size or a negated errno.
long describe(int fd, std::span<char> target);

/// Prints "ibtwin: ..." as one line on standard error, unless this process has complained before.
__attribute__((format(printf, 1, 2))) void complain(const char* format, ...);

}  // namespace shim
