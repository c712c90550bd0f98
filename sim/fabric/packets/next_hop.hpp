// The rule by which a unicast packet goes from one node to the next. Forwarding obeys it, and
// whatever predicts a packet's way asks it, so the two cannot disagree. It changes nothing.
#pragma once

#include <span>

#include "sim/fabric/fabric.hpp"

namespace ibtwin::fabric {

/// What stops a packet, in the order in which the packet meets them.
enum class Barrier : std::uint8_t {
  none,
  no_entry,
  /// The switch's entry leads out of the port that the packet came in by.
  routed_back,
  sender_not_active,
  /// The SL maps to a lane that is not operational, or to VL15, which is how an SM shuts it off.
  sl_unmapped,
  receiver_not_ready,
};

// The rule's parts take plain values, so that they also serve a copy of the tables.

/// The entries up to LinearFDBTop, which are the only ones that a switch obeys.
inline std::span<const PortNumber> entries_in_use(const Node& node) {
  const std::span<const PortNumber> written = node.linear_table.written();
  const std::size_t top = raw(node.switch_info.get(wire::switch_info::linear_top));
  return written.first(std::min(top + 1, written.size()));
}

/// None unless the entry names one of the switch's ports.
constexpr PortNumber table_exit(std::span<const PortNumber> entries, unsigned port_count, Lid lid) {
  const bool is_listed = is_unicast(lid) && raw(lid) < entries.size();
  return is_listed && raw(entries[raw(lid)]) <= port_count ? entries[raw(lid)] : PortNumber::none;
}

constexpr unsigned mapped_lane(SlToVl mapping, unsigned sl) {
  return static_cast<unsigned>(mapping >> (4 * (15U - sl))) & 0xfU;
}

/// For a data packet on a link. An armed port takes one, as the sign that its peer is active.
constexpr Barrier link_barrier(wire::PortState sender, unsigned lane, unsigned data_lanes,
                               wire::PortState receiver) {
  if (sender != wire::PortState::active) return Barrier::sender_not_active;
  if (lane >= data_lanes) return Barrier::sl_unmapped;
  return receiver < wire::PortState::armed ? Barrier::receiver_not_ready : Barrier::none;
}

struct Hop {
  Barrier barrier = Barrier::none;
  /// Port 0 if the packet is for the switch itself, and none if there is no entry.
  PortId exit = PortId::none;
  unsigned lane = 0;
};

/// What a switch's table says to a packet that has come in at `at`, on any lane.
inline Hop look_up(const Fabric& fabric, PortId at, Lid lid) {
  const Node& node = fabric.node_of(at);
  const PortNumber number = table_exit(entries_in_use(node), node.port_count, lid);
  if (number == PortNumber::none) return {Barrier::no_entry};
  const PortId exit = node.port(number);
  const bool turns_back = exit == at && number != PortNumber::management;
  return {turns_back ? Barrier::routed_back : Barrier::none, exit};
}

/// What a link does to a data packet. `entry` is the port by which it came into the switch, and 0
/// where it starts.
inline Hop leave_by(const Fabric& fabric, PortNumber entry, PortId exit, unsigned sl) {
  const Port& sender = fabric[exit];
  const unsigned lane = mapped_lane(sender.sl_to_vl(entry), sl);
  const auto receiver =
      sender.peer == PortId::none ? wire::PortState::down : fabric[sender.peer].state();
  return {link_barrier(sender.state(), lane, sender.data_lanes(), receiver), exit, lane};
}

/// Both together, for a data packet that starts at the end port `at` or has entered a switch there.
inline Hop next_hop(const Fabric& fabric, PortId at, Lid lid, unsigned sl) {
  const Node& node = fabric.node_of(at);
  if (!node.is_switch()) return leave_by(fabric, PortNumber::management, at, sl);
  const Hop chosen = look_up(fabric, at, lid);
  if (chosen.barrier != Barrier::none || chosen.exit == node.first_port) return chosen;
  return leave_by(fabric, fabric[at].number, chosen.exit, sl);
}

}  // namespace ibtwin::fabric
