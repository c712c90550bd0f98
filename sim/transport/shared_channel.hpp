// The server's side of a umad file's shared memory. Its own counters are kept here, out of reach.
#pragma once

#include <optional>

#include "sim/transport/frames.hpp"
#include "umad_shim/protocol/channel.hpp"

namespace ibtwin::transport {

class SharedChannel {
 public:
  /// A private copy of a submission.
  struct Write {
    std::uint32_t slot = 0;
    std::uint32_t ticket = 0;
    Bytes bytes;

    [[nodiscard]] bool is_posted() const { return slot == protocol::Submission::posted; }
  };

  /// Throws std::system_error if memory or descriptors have run out.
  SharedChannel();
  SharedChannel(const SharedChannel&) = delete;
  SharedChannel& operator=(const SharedChannel&) = delete;
  ~SharedChannel();

  [[nodiscard]] int memfd() const { return *memfd_; }
  protocol::Channel* operator->() const { return channel_; }

  /// Ends a call and wakes its caller. False if there is no such slot.
  bool answer(std::uint32_t slot, std::uint32_t ticket, protocol::Reply reply) const;

  [[nodiscard]] bool has_writes() const { return channel_->submitted != taken_; }
  /// Notes how many have been submitted, and gives whether any waits.
  bool look();
  /// The next of those that the last look saw, unless its caller waits for it. Good until the next.
  std::optional<Write> take_posted();
  /// The next of those that the look before the last saw.
  std::optional<Write> take_any();
  /// All that were taken have had their effect.
  void settle() const { channel_->settled.store(taken_, std::memory_order_release); }

  [[nodiscard]] std::uint32_t unread_parcels() const;
  /// There must be room.
  void add_parcel(std::uint32_t sequence, Bytes header, Bytes mad);
  /// Tells readers of the messages so far, whichever way they went.
  void show(std::uint32_t readable) const;
  /// After show(), or after the end of attending.
  void wake_readers() const;
  /// Moves the parcels that nobody has read to the socket, where the kernel sees them.
  void move_parcels_to(int socket);

 private:
  Write take();

  os::Descriptor memfd_;
  protocol::Channel* channel_ = nullptr;
  std::uint32_t taken_ = 0;
  std::uint32_t seen_before_ = 0;
  std::uint32_t seen_last_ = 0;
  std::uint32_t parcels_end_ = 0;
  bool uses_parcels_ = false;
  std::array<std::uint8_t, protocol::max_in_ring> copy_{};
};

}  // namespace ibtwin::transport
