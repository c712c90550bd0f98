// Multicast forwarding.
#pragma once

#include "sim/fabric/fabric.hpp"

namespace ibtwin::fabric {

/// The ports by which a switch sends on what has come in by `entry` for that multicast LID.
std::vector<PortId> multicast_exits(const Fabric& fabric, PortId entry, Lid lid);

/// Copies a packet that has come into a switch by `entry` along the multicast tables. QP0 and QP1
/// join no groups, so the copies show only in the counters of the ports they reach.
void replicate(Fabric& fabric, PortId entry, const Packet& packet);

}  // namespace ibtwin::fabric
