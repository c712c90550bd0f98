// The shared memory of an open umad file, and calls through it.
#pragma once

#include <sched.h>

#include "identity.hpp"
#include "simulator.hpp"
#include "umad_shim/protocol/channel.hpp"

namespace shim {

/// Keeps a file's Channel mapped. Nothing that can be cancelled may run while one exists.
class Link {
 public:
  /// Maps the channel if this process has not yet: from `memfd`, or by asking for it.
  Link(int fd, const Identity& identity, Owned memfd = Owned());
  /// Only if it is mapped already. Nothing is sent on the descriptor, which may be another's by
  /// now.
  Link(int fd, std::uint32_t inode);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  /// 0 if the channel is there.
  [[nodiscard]] long error() const { return error_; }
  [[nodiscard]] int fd() const { return fd_; }
  protocol::Channel* operator->() const { return channel_; }

  /// Waits for the server's answer. The error is ENODEV if the server has gone.
  protocol::Reply call(protocol::Opcode opcode, const void* payload = nullptr, std::size_t size = 0,
                       int attached = -1) const;

  /// Whether the server had just attended this file when the system call began.
  [[nodiscard]] bool is_attended() const { return promise_ != 0; }
  /// Until when it then counted as alive, or zero.
  [[nodiscard]] std::int64_t promise() const { return promise_; }
  [[nodiscard]] bool has_lost_server() const { return !is_attended() && has_hung_up(fd_); }

  /// Gives up after some 30 microseconds, and at once if the server is not running elsewhere.
  template <class Condition>
  void spin_until(Condition is_met) const {
    constexpr unsigned max_turns = 2000;
    if (is_met() || !is_attended()) return;
    const int cpu = channel_->server_cpu;
    if (cpu == protocol::nowhere || cpu == sched_getcpu()) return;
    for (unsigned turn = 0; turn < max_turns && !is_met(); ++turn) protocol::relax();
  }

 private:
  bool find(std::uint32_t inode);
  void add(std::uint32_t inode, Owned memfd);
  void look_at_server();
  void map(Owned memfd);

  int fd_;
  long error_ = 0;
  std::int64_t promise_ = 0;
  protocol::Channel* channel_ = nullptr;
  /// Null if the mapping is this object's own.
  std::atomic<int>* users_ = nullptr;
};

/// Holds a place for the server's answer.
class Call {
 public:
  explicit Call(const Link& link);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// False only in a signal handler that has interrupted a call on the last free slot.
  explicit operator bool() const { return answer_ != nullptr; }
  [[nodiscard]] std::uint32_t slot() const {
    return static_cast<std::uint32_t>(answer_ - link_->answers.data());
  }
  [[nodiscard]] std::uint32_t ticket() const { return ticket_; }

  long send(protocol::Opcode opcode, const void* payload, std::size_t size,
            int attached = -1) const;
  /// `sent` is the result of sending the call.
  [[nodiscard]] protocol::Reply await(long sent) const;

 private:
  const Link& link_;
  protocol::Answer* answer_;
  std::uint32_t ticket_;
};

/// 0, or the errno that a call gets from that result of send_frame.
int error_of_sending(long sent);

/// Takes over from a holder that died. What the channel's locks guard needs no repair.
int take(pthread_mutex_t& mutex, int (*lock)(pthread_mutex_t*) = pthread_mutex_lock);

}  // namespace shim
