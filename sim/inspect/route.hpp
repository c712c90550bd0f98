// Following the forwarding tables without sending anything.
#pragma once

#include <vector>

#include "ibtwin/fabric/fabric.hpp"

namespace ibtwin::inspect {

struct Route {
  enum class Outcome : std::uint8_t { arrives, no_lid, inactive, no_entry, loops, misdelivered };

  Outcome outcome = Outcome::arrives;
  /// The port by which it leaves each node.
  std::vector<fabric::PortId> exits;
  /// Where it ends, for better or worse.
  fabric::PortId last = fabric::PortId::none;
};

/// The way of a data packet from one end port to another's LID.
Route follow_route(const fabric::Fabric& fabric, fabric::PortId from, fabric::PortId to,
                   unsigned path_bits = 0);

/// Whether they have a partition in which at least one of them is a full member.
bool share_partition(const fabric::Port& one, const fabric::Port& other);

}  // namespace ibtwin::inspect
