// The shared memory of an open umad file, and calls through it.
#pragma once

#include "identity.hpp"
#include "simulator.hpp"

namespace shim {

/// Keeps a file's Channel mapped. Nothing that can be cancelled may run while one exists.
class Link {
 public:
  /// Maps the channel if this process has not yet: from `memfd`, or by asking for it.
  Link(int fd, const Identity& identity, Owned memfd = Owned());
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  /// 0 if the channel is there.
  [[nodiscard]] long error() const { return error_; }
  [[nodiscard]] int fd() const { return fd_; }
  protocol::Channel* operator->() const { return channel_; }

  /// Waits for the server's answer. The error is ENODEV if the server has gone.
  protocol::Reply call(protocol::Verb verb, const void* payload = nullptr, std::size_t size = 0,
                       int attached = -1) const;

 private:
  void map(Owned memfd);

  int fd_;
  long error_ = 0;
  protocol::Channel* channel_ = nullptr;
  /// Null if the mapping is this object's own.
  std::atomic<int>* users_ = nullptr;
};

/// Takes over from a holder that died. What the channel's locks guard needs no repair.
int take(pthread_mutex_t& mutex, int (*lock)(pthread_mutex_t*) = pthread_mutex_lock);

}  // namespace shim
