// The server's side of a umad file's shared memory.
#pragma once

#include "ibtwin/protocol.hpp"
#include "ibtwin/server/descriptor.hpp"

namespace ibtwin::server {

class SharedChannel {
 public:
  /// Throws std::system_error if memory or descriptors have run out.
  SharedChannel();
  SharedChannel(const SharedChannel&) = delete;
  SharedChannel& operator=(const SharedChannel&) = delete;
  ~SharedChannel();

  [[nodiscard]] int memfd() const { return *memfd_; }
  protocol::Channel* operator->() const { return channel_; }

  /// Ends a call and wakes its caller. False if the request names no slot.
  [[nodiscard]] bool answer(const protocol::Request& call, protocol::Reply reply) const;

 private:
  Descriptor memfd_;
  protocol::Channel* channel_ = nullptr;
};

}  // namespace ibtwin::server
