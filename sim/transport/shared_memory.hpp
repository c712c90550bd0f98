// A structure in a memfd, which programs map too.
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#include <memory>

#include "sim/os/descriptor.hpp"

// glibc has this name from version 2.30.
#ifndef F_SEAL_FUTURE_WRITE
#define F_SEAL_FUTURE_WRITE 0x0010
#endif

namespace ibtwin::transport {

enum class Programs : bool { may_read, may_write };

/// It starts as zeros, and only the pages that are used take memory.
template <class Shared>
class SharedMemory {
 public:
  SharedMemory(const char* name, Programs programs)
      : memfd_(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
    void* memory = MAP_FAILED;
    if (memfd_ && ftruncate(*memfd_, sizeof(Shared)) == 0)
      memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, *memfd_, 0);
    if (memory == MAP_FAILED) os::fail_with_errno("cannot make shared memory");
    shared_.reset(static_cast<Shared*>(memory));
    // Without the seals a program could shrink the file, and the server would die of SIGBUS.
    if (fcntl(*memfd_, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) < 0)
      os::fail_with_errno("cannot seal shared memory");
    // The shim maps it read-only in any case, so it is no harm that Linux before 5.1 refuses this.
    if (programs == Programs::may_read) fcntl(*memfd_, F_ADD_SEALS, F_SEAL_FUTURE_WRITE);
  }

  [[nodiscard]] int memfd() const { return *memfd_; }
  Shared* operator->() const { return shared_.get(); }
  Shared& operator*() const { return *shared_; }

 private:
  struct Unmap {
    void operator()(Shared* shared) const { munmap(shared, sizeof(Shared)); }
  };

  os::Descriptor memfd_;
  std::unique_ptr<Shared, Unmap> shared_;
};

/// One that any process can take, that its holder's death frees, and that refuses its own holder.
inline void make_robust_mutex(pthread_mutex_t& mutex) {
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
  pthread_mutex_init(&mutex, &kind);
  pthread_mutexattr_destroy(&kind);
}

}  // namespace ibtwin::transport
