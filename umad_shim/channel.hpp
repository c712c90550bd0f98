// The shared memory of an open device file, and calls to the server through it.
#pragma once

#include <sched.h>

#include "identity.hpp"
#include "simulator.hpp"
#include "umad_shim/protocol/channel.hpp"

namespace shim {

using Bytes = std::span<const std::uint8_t>;

/// One request that the server answers. The spans may be the program's own, and so be bad.
struct Call {
  protocol::Opcode opcode{};
  std::uint32_t number = 0;
  Bytes payload;
  int attached = -1;
  /// Gets as much of the reply's bytes as fits.
  std::span<std::uint8_t> room;
};

/// Keeps a file's Channel mapped. Nothing that can be cancelled may run while one exists.
class Link {
 public:
  /// Maps the channel if this process has not yet: from `memfd`, or by asking for it.
  Link(int fd, const Identity& identity, Owned memfd = Owned());
  /// Makes no system call. It fails unless known_device() has the descriptor and its channel is
  /// mapped already.
  explicit Link(int fd);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  /// 0 or an errno, which is ENODEV if the device has been removed or the server has ended.
  [[nodiscard]] int error() const { return error_; }
  [[nodiscard]] int fd() const { return fd_; }
  protocol::Channel* operator->() const { return channel_; }

  /// Waits for the server's answer. Its error is ENODEV if the device goes first.
  protocol::Reply call(const Call& call) const;  // NOLINT(modernize-use-nodiscard)
  /// Sends a frame that gets no answer. Gives 0 or an errno.
  [[nodiscard]] int send(protocol::Request request, Bytes payload = {}, int attached = -1) const;

  /// Gives up after some 30 microseconds, and at once unless the server spins on another core.
  template <class Condition>
  void spin_until(Condition is_met) const {
    constexpr unsigned max_turns = 2000;
    if (is_met()) return;
    const int cpu = channel_->server_cpu;
    if (cpu == protocol::no_cpu || cpu == sched_getcpu()) return;
    for (unsigned turn = 0; turn < max_turns && !is_met(); ++turn) protocol::relax();
  }

 private:
  bool find(std::uint32_t inode);
  void add(std::uint32_t inode, Owned memfd);
  void check_removal();

  int fd_;
  int error_ = 0;
  protocol::Channel* channel_ = nullptr;
  /// Null if the mapping is this object's own.
  std::atomic<int>* users_ = nullptr;
};

/// Gives a memfd of that device file.
Owned ask_for_memory(int fd, protocol::Memory which);

/// Notes that this thread waits for messages. The server spins less for a process in which one
/// thread waits and another writes.
void note_waiting_thread();

/// Takes over from a holder that died. What the channel's locks guard needs no repair.
int lock(pthread_mutex_t& mutex, int (*take)(pthread_mutex_t*) = pthread_mutex_lock);

}  // namespace shim
