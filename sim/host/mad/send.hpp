// A MAD or RMPP message from its write until its response, last ACK or timeout.
#pragma once

#include "sim/fabric/clock.hpp"
#include "sim/fabric/packet.hpp"
#include "sim/host/mad/umad.hpp"

namespace ibtwin::host {

class Agent;

class Send final : private fabric::Timer {
 public:
  using MadHeader = wire::Block<wire::mad::header_size>;

  /// `packet` is the start of what the program wrote, with the agent's half of the TID.
  Send(Agent& agent, const Header& header, const fabric::Packet& packet);

  /// One of these two starts it. A timeout report shows `written`, whose hop pointer has not moved.
  void send_packet(const MadHeader& written);
  void send_segments(Bytes message, std::uint32_t window);

  [[nodiscard]] const fabric::Packet& packet() const { return packet_; }
  [[nodiscard]] Message report() const;

  /// Whether segments still lack their ACK.
  [[nodiscard]] bool is_transferring() const { return acknowledged_ < segments_; }
  [[nodiscard]] bool may_have_sent(std::uint32_t segment) const {
    return segment <= segments_ && segment <= window_;
  }
  [[nodiscard]] bool wants_response() const { return header_.timeout_ms != 0; }
  /// Takes a valid ACK during the transfer, and sends the segments that it makes room for.
  void acknowledge(std::uint32_t segment, std::uint32_t window);

  /// Whether a copy has reached a program, which may answer at any time.
  [[nodiscard]] bool is_heard() const { return is_heard_; }
  void mark_as_heard() { is_heard_ = true; }

 private:
  void on_expiry() override;
  void transmit();
  void wait(std::uint32_t milliseconds);
  /// Whether nothing can come of the copies sent so far, once the packets under way have arrived.
  [[nodiscard]] bool is_hopeless() const;
  void fill_window();
  [[nodiscard]] wire::Mad segment(std::uint32_t number) const;

  Agent& agent_;
  Header header_;
  fabric::Packet packet_;
  MadHeader written_;
  std::uint32_t retries_left_;
  bool is_heard_ = false;
  /// Not zero while the timer only waits for the packets under way, to see if this can be skipped.
  std::uint32_t postponed_ms_ = 0;

  // Only an RMPP transfer uses the rest.
  /// What follows the class's header.
  std::vector<std::uint8_t> data_;
  std::uint32_t segments_ = 0;
  std::uint32_t sent_ = 0;
  std::uint32_t acknowledged_ = 0;
  std::uint32_t window_ = 0;
};

}  // namespace ibtwin::host
