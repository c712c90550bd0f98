// P_Key and Q_Key checks (IBA vol. 1, 10.9 and 18.2.4).
#pragma once

#include <optional>

#include "sim/fabric/fabric.hpp"

namespace ibtwin::fabric {

/// The entry under which a port takes a packet. Two limited members may not talk to each other.
std::optional<std::uint16_t> matching_entry(const Port& port, PKey key);

/// Whether a QP with one of these keys takes a packet with the other.
constexpr bool are_partners(PKey one, PKey other) {
  return partition_of(one) == partition_of(other) && (is_full_member(one) || is_full_member(other));
}

/// For a switch's external ports. They pass everything unless the SM turned enforcement on.
bool passes_inbound(const Port& port, PKey key);
bool passes_outbound(const Port& port, PKey key);

// The next three also count and report what they refuse.

/// The entry of the end port's P_Key table under which QP1 takes the packet.
[[gnu::noinline]] std::optional<std::uint16_t> admit_to_qp1(Fabric& fabric, PortId port,
                                                            const Packet& packet);

bool may_enter_switch(Fabric& fabric, PortId port, const Envelope& envelope, std::uint32_t packets);
bool may_leave_switch(Fabric& fabric, PortId port, const Envelope& envelope, std::uint32_t packets);

/// Counts and reports a packet that an end port has refused for its P_Key or its Q_Key.
void report_bad_key(Fabric& fabric, PortId port, Loss which, const Envelope& envelope);

/// Raises one of PortInfo's violation counters, which stop at their maximum.
void count_violation(Port& port, wire::Field<unsigned> counter);

}  // namespace ibtwin::fabric
