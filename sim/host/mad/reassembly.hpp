// An incoming RMPP message, from its first segment until it is forgotten.
#pragma once

#include <compare>
#include <map>

#include "sim/fabric/clock.hpp"
#include "sim/fabric/packet.hpp"
#include "sim/host/mad/umad.hpp"

namespace ibtwin::host {

class Agent;
class Rmpp;

/// It lacks the source QP, since only QP1 can send to QP1 here.
struct TransferId {
  std::uint64_t tid = 0;
  Lid source = Lid::none;
  wire::MgmtClass mgmt_class{};
  unsigned class_version = 0;
  wire::Method method{};

  auto operator<=>(const TransferId&) const = default;
};

TransferId transfer_of(const fabric::Packet& packet);

class Reassembly final : private fabric::Timer {
 public:
  /// take() must follow, with the first segment.
  Reassembly(Rmpp& rmpp, const fabric::Arrival& first);

  /// False for a segment that it has already, or that lies beyond the window.
  [[nodiscard]] bool is_new(const wire::Mad& segment) const;
  void take(const wire::Mad& segment);

  /// The window in which the sender of a complete request wants its response to start.
  void offer_window(std::uint32_t window);
  [[nodiscard]] std::uint32_t offered_window() const { return offered_window_; }

 private:
  void on_expiry() override;
  void append(const wire::Mad& segment);
  void acknowledge();
  void complete(const wire::Mad& last);

  Rmpp& rmpp_;
  fabric::Arrival first_;
  /// The first segment's headers, then the data of the segments up to `received_`.
  std::vector<std::uint8_t> bytes_;
  /// Segments that came before their turn.
  std::map<std::uint32_t, wire::Mad> early_;
  std::uint32_t received_ = 0;
  std::uint32_t acknowledged_ = 0;
  std::uint32_t window_ = 1;
  std::uint32_t offered_window_ = 1;
  bool is_complete_ = false;
};

}  // namespace ibtwin::host
