// The way of a burst of data packets through the fabric.
#pragma once

#include "sim/fabric/fabric.hpp"
#include "sim/fabric/packets/burst.hpp"

namespace ibtwin::fabric {

/// Takes the burst from an end port across every link of its way. Unless it is lost or a fault
/// holds it back, the DataSide receives it before this returns.
void transmit(Fabric& fabric, PortId from, Burst& burst);

/// The rest of that way, for a burst that the faults have let pass at `at`.
void travel(Fabric& fabric, Leg leg, PortId at, Burst& burst);

}  // namespace ibtwin::fabric
