// Carries calls from a program to its umad file, and messages back.
#pragma once

#include <chrono>
#include <optional>

#include "sim/host/call_faults.hpp"
#include "sim/host/mad/umad_file.hpp"
#include "sim/transport/frames.hpp"
#include "sim/transport/shared_channel.hpp"

namespace ibtwin::transport {

using RealClock = std::chrono::steady_clock;

class UmadSession final : private host::UmadFile::Reader, private fabric::Timer {
 public:
  /// Replies to the request that opened it.
  UmadSession(host::Kernel& kernel, const host::DevicePort& port, int socket,
              host::CallFaults& faults);

  /// False if the frame makes no sense.
  bool handle(const Frame& frame);
  /// Call it when the faults have changed.
  void show_faults() const;

  // For Rings. The two that take give how many writes they took.
  [[nodiscard]] bool has_writes() const { return channel_.has_writes(); }
  [[nodiscard]] int client_cpu() const { return channel_->client_cpu; }
  [[nodiscard]] bool keeps_two_threads_busy() const {
    return attended_until_ && channel_->has_reading_thread != 0;
  }
  bool look() { return channel_.look(); }
  unsigned take_posted();
  unsigned take_others();
  /// Must follow the taking, so that a reader is woken once for all the responses.
  void wake_readers();
  /// Gives whether the file is busy. It must then be attended again within a `round`.
  bool attend(RealClock::time_point now, int spinning_on);

  /// Also the pause after which a file is no longer busy.
  static constexpr std::chrono::milliseconds round{1};

 private:
  void stop_attending();
  void move_neglected_parcels(RealClock::time_point now);
  unsigned take_all(std::optional<SharedChannel::Write> (SharedChannel::*take)());
  void carry_out(const SharedChannel::Write& submitted);
  protocol::Reply write_and_note(Bytes bytes);
  void await_firmware();
  std::optional<protocol::Reply> call(const Frame& frame);
  protocol::Reply write(const Frame& frame);
  template <class Request>
  std::optional<protocol::Reply> register_agent(Bytes argument);

  void on_message() override;
  void show_delivery();
  [[nodiscard]] std::size_t unread() const override;
  void on_expiry() override { flush(); }
  void flush();
  [[nodiscard]] int deliver(const host::Message& message);
  [[nodiscard]] bool may_use_ring();
  [[nodiscard]] bool needs_socket() const;
  void move_parcels();

  fabric::Fabric& fabric_;
  HostId host_;
  host::CallFaults& faults_;
  int socket_;
  SharedChannel channel_;
  host::UmadFile file_;
  std::uint32_t arrived_ = 0;
  std::uint32_t delivered_ = 0;
  std::uint32_t announced_ = 0;
  std::uint32_t short_from_ = 0;
  /// No more than the program has read.
  std::uint32_t known_read_ = 0;
  bool is_taking_ = false;
  /// Writes since the file was last attended, and those before with no pause among them.
  unsigned new_writes_ = 0;
  unsigned streak_ = 0;
  RealClock::time_point last_write_;
  /// Empty unless the file is busy.
  std::optional<RealClock::time_point> attended_until_;
  /// The oldest message in the ring, and since when it has been that.
  std::uint32_t oldest_parcel_ = 0;
  RealClock::time_point oldest_since_;
};

}  // namespace ibtwin::transport
