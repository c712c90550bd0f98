// Following the forwarding tables without sending anything.
#pragma once

#include <vector>

#include "sim/fabric/fabric.hpp"

namespace ibtwin::fabric {

struct Route {
  enum class Outcome : std::uint8_t { arrives, no_lid, inactive, no_entry, loops, misdelivered };

  Outcome outcome = Outcome::arrives;
  /// The port by which it leaves each node.
  std::vector<PortId> exits;
  /// Where it ends, for better or worse.
  PortId last = PortId::none;
};

/// The way of a data packet from one end port to another's LID.
Route follow_route(const Fabric& fabric, PortId from, PortId to, unsigned path_bits = 0);

/// Whether they have a partition in which at least one of them is a full member.
bool share_partition(const Port& one, const Port& other);

}  // namespace ibtwin::fabric
