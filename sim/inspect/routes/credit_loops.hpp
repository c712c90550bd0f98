// Which buffers wait for which. A cycle among them can deadlock (Dally and Seitz, 1987).
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "sim/inspect/routes/routing_view.hpp"

namespace ibtwin::inspect {

/// One virtual lane of one direction of a link.
struct Channel {
  fabric::PortId exit = fabric::PortId::none;
  unsigned lane = 0;
};

/// The packets from one end port to one LID of another.
struct Flow {
  fabric::PortId from = fabric::PortId::none;
  fabric::PortId to = fabric::PortId::none;
  Lid lid = Lid::none;
  unsigned sl = 0;
};

struct CreditLoop {
  struct Step {
    Channel channel;
    /// One that takes this channel and then the next step's.
    Flow flow;
  };

  std::vector<Step> steps;
};

class ChannelDependencies {
 public:
  explicit ChannelDependencies(const RoutingView& view);

  /// The flow holds a buffer of `held` while it waits for one of `wanted`, at the next switch.
  void add(Channel held, Channel wanted, const Flow& flow) {
    if (!has(held, view_[wanted.exit].number, wanted.lane)) add_new(held, wanted, flow);
  }
  [[nodiscard]] bool has(Channel held, PortNumber wanted_exit, unsigned wanted_lane) const {
    const std::vector<bool>& is_known = is_known_[held.lane * max_lanes + wanted_lane];
    return !is_known.empty() && is_known[first_turns_[raw(held.exit)] + raw(wanted_exit)];
  }

  /// One cycle for each set of channels that all wait for each other, however many it has.
  [[nodiscard]] std::vector<CreditLoop> loops() const;

 private:
  static constexpr std::size_t max_lanes = 16;

  void add_new(Channel held, Channel wanted, const Flow& flow);

  const RoutingView& view_;
  /// A turn is a link into a switch together with a port of that switch. This is by the link's
  /// exit.
  std::vector<std::uint32_t> first_turns_{0};
  /// By the two VLs, then by turn. Few pairs of VLs occur, and the others stay empty.
  std::array<std::vector<bool>, max_lanes * max_lanes> is_known_;
  unsigned lanes_in_use_ = 0;
  /// Each dependency once. A channel's number is its VL times the number of ports, plus its port.
  std::deque<std::pair<std::uint32_t, std::uint32_t>> edges_;
  /// For each edge, the first flow that made it.
  std::deque<Flow> flows_;
};

}  // namespace ibtwin::inspect
