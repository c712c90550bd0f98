#include "ibtwin/server/shared_channel.hpp"

#include <linux/futex.h>
#include <sys/mman.h>

#include <new>

namespace ibtwin::server {
namespace {

using protocol::Channel;

/// One that any process can take, that its holder's death frees, and that refuses its own holder.
void prepare(pthread_mutex_t& mutex) {
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
  pthread_mutex_init(&mutex, &kind);
  pthread_mutexattr_destroy(&kind);
}

}  // namespace

SharedChannel::SharedChannel()
    : memfd_(memfd_create("ibtwin-channel", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  void* memory = MAP_FAILED;
  // Without the seals a client could shrink the file, and the server would die of SIGBUS.
  if (memfd_ && ftruncate(*memfd_, sizeof(Channel)) == 0 &&
      fcntl(*memfd_, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
    memory = mmap(nullptr, sizeof(Channel), PROT_READ | PROT_WRITE, MAP_SHARED, *memfd_, 0);
  }
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category());
  channel_ = new (memory) Channel{};
  prepare(channel_->reader);
  for (protocol::Answer& slot : channel_->answers) prepare(slot.caller);
}

SharedChannel::~SharedChannel() { munmap(channel_, sizeof(Channel)); }

bool SharedChannel::answer(const protocol::Request& call, protocol::Reply reply) const {
  if (call.slot >= channel_->answers.size()) return false;
  protocol::Answer& slot = channel_->answers[call.slot];
  slot.reply = reply;
  slot.ticket = call.ticket;
  syscall(SYS_futex, &slot.ticket, FUTEX_WAKE, 1);
  return true;
}

}  // namespace ibtwin::server
