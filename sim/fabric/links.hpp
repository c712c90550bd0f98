// The physical and logical states of links (IBA vol. 1, 7.2; vol. 2, 5.6). Training takes no time.
#pragma once

#include "sim/fabric/fabric.hpp"

namespace ibtwin::fabric {

/// Brings both ends of a link that is down to Init, if they can agree. Tells nobody.
bool train(Fabric& fabric, PortId port);

/// Sends a port to Polling, Sleep or Disabled. Its link goes down, and comes back if it can.
void set_physical_state(Fabric& fabric, PortId port, wire::PhysicalState state);

/// Sends both ends back through Down to Init, as Set(PortState Down) does. The wire stays up.
void reinitialize(Fabric& fabric, PortId port);

/// Either end names the cable.
void set_plugged(Fabric& fabric, PortId port, bool plugged);

enum class LinkError : std::uint8_t { physical, buffer_overrun, flow_control };

/// Counts a burst of errors at a port. One that passes PortInfo's threshold raises a trap.
void suffer_errors(Fabric& fabric, PortId port, LinkError kind, unsigned count);

}  // namespace ibtwin::fabric
