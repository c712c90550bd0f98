// Which buffers wait for which. A cycle among them can deadlock (Dally and Seitz, 1987).
#pragma once

#include <unordered_map>
#include <vector>

#include "sim/fabric/packet.hpp"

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
  /// The flow holds a buffer of `held` while it waits for one of `wanted`.
  void add(Channel held, Channel wanted, const Flow& flow) {
    flows_.try_emplace(std::uint64_t{number_of(held)} << 32U | number_of(wanted), flow);
  }

  /// One cycle for each set of channels that all wait for each other, however many it has.
  [[nodiscard]] std::vector<CreditLoop> loops() const;

 private:
  static constexpr unsigned lane_bits = 4;
  static std::uint32_t number_of(Channel channel) {
    return raw(channel.exit) << lane_bits | channel.lane;
  }

  std::unordered_map<std::uint64_t, Flow> flows_;
};

}  // namespace ibtwin::inspect
