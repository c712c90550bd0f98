// One step of a packet's journey: across a link, or into an end port.
#pragma once

#include "sim/fabric/fabric.hpp"

namespace ibtwin::fabric {

enum class Barrier : std::uint8_t;

/// Sends the packet out of `exit` and gives the port that receives it, or none if it is lost.
/// `entry` is the port by which it came into the switch, and 0 where it starts.
PortId cross_link(Fabric& fabric, PortNumber entry, PortId exit, const Packet& packet);
PortId cross_link(Fabric& fabric, PortNumber entry, PortId exit, const Burst& burst);

/// A packet in a forwarding loop ends here, as on hardware it ends by its lifetime. A subnet that
/// directed routes can discover has no path longer than 126 hops.
inline constexpr unsigned hop_limit = 255;

/// These count packets that a switch's table or the hop limit stops, and give the reason.
Loss count_relay_error(Port& entry, Barrier barrier, std::uint32_t packets);
Loss count_expiry(Port& port, std::uint32_t packets);

/// Why a port whose state is too low for a packet loses it.
Loss why_not_ready(const Port& port);

/// The lane on which the packet leaves by `exit`.
unsigned lane_of(const Port& exit, PortNumber entry, const Envelope& envelope);

/// Hands the packet to an end port's QP0 or QP1, if it is addressed there and has the right keys.
void enter_end_port(Fabric& fabric, PortId port, PortNumber entry, const Packet& packet);

}  // namespace ibtwin::fabric
