// Following the forwarding tables without sending anything.
#pragma once

#include <vector>

#include "sim/fabric/fabric.hpp"

namespace ibtwin::fabric {

struct Route {
  enum class Outcome : std::uint8_t {
    arrives,
    no_lid,
    inactive,
    no_entry,
    loops,
    misdelivered,
    /// The SL is mapped to VL15.
    no_lane,
    lane_not_operational
  };

  Outcome outcome = Outcome::arrives;
  /// The port by which it leaves each node.
  std::vector<PortId> exits;
  /// The VL on the link of each of them.
  std::vector<unsigned> lanes;
  /// Where it ends, for better or worse.
  PortId last = PortId::none;
};

/// The way of a data packet from one end port to another's LID.
Route follow_route(const Fabric& fabric, PortId from, PortId to, unsigned path_bits = 0,
                   unsigned sl = 0);

/// Whether, for some P_Key of the sender, the switches on both routes pass a request and its
/// response, and the two ends take them. Both routes must arrive.
bool carry_a_partition(const Fabric& fabric, const Route& there, const Route& back);

/// The partitions for which that holds, as P_Keys without the membership bit, in rising order.
std::vector<unsigned> carried_partitions(const Fabric& fabric, const Route& there,
                                         const Route& back);

/// Whether they have a partition in which at least one of them is a full member.
bool share_partition(const Port& one, const Port& other);

/// Moves the counters along the route as that much data would, on SL 0.
void carry_traffic(Fabric& fabric, const Route& route, std::uint64_t packets, std::uint64_t words);

}  // namespace ibtwin::fabric
