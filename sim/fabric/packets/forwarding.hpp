// A packet's way through the fabric, by forwarding tables or by its directed route.
#pragma once

#include "sim/fabric/fabric.hpp"

namespace ibtwin::fabric {

/// Takes the packet from an end port across every link of its way, to where it is lost or queued
/// for delivery. A directed SMP must have been through start_directed_route.
void transmit(Fabric& fabric, PortId from, Packet packet);

/// The rest of that way, for a packet that the faults have let pass at `at`.
void travel(Fabric& fabric, Leg leg, PortId at, Packet& packet);

/// The envelope that leads back to the sender of what has arrived.
Envelope return_envelope(const Fabric& fabric, const Arrival& arrival);

/// Sends an arrival whose MAD has become the response back the way it came, and so uses it up.
void answer(Fabric& fabric, Arrival& arrival);

}  // namespace ibtwin::fabric
