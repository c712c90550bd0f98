#include "sim/fabric/packets/data_path.hpp"

#include <unordered_set>

#include "sim/fabric/observer.hpp"
#include "sim/fabric/packets/hop.hpp"
#include "sim/fabric/packets/multicast.hpp"
#include "sim/fabric/packets/next_hop.hpp"

namespace ibtwin::fabric {
namespace {

// Each of these takes the port that the burst is at, and gives the next one or none.

PortId deliver_burst(Fabric& fabric, PortId at, const Burst& burst) {
  const Envelope& envelope = burst.envelope;
  const PortId port = fabric.end_port(at);
  if (!fabric[port].owns(envelope.destination)) return fabric.lose(at, Loss::wrong_lid, burst);
  // The QP checks the GID, since each virtual function has its own.
  fabric.data_side().receive(port, burst);
  return PortId::none;
}

PortId start_burst(Fabric& fabric, PortId from, const Burst& burst) {
  const Port& port = fabric[from];
  if (!port.owns(burst.envelope.destination)) {
    return cross_link(fabric, PortNumber::management, from, burst);
  }
  if (port.state() == wire::PortState::active) return deliver_burst(fabric, from, burst);
  return fabric.lose(from, why_not_ready(port), burst);
}

PortId relay_burst(Fabric& fabric, PortId at, const Burst& burst) {
  const Node& node = fabric.node_of(at);
  if (!node.is_switch()) return deliver_burst(fabric, at, burst);
  const Hop hop = look_up(fabric, at, burst.envelope.destination);
  if (hop.barrier != Barrier::none) {
    return fabric.lose(at, count_relay_error(fabric[at], hop.barrier, burst.packets()), burst);
  }
  if (hop.exit == node.first_port) return deliver_burst(fabric, at, burst);
  return cross_link(fabric, fabric[at].number, hop.exit, burst);
}

/// Each copy meets the faults of its own links.
[[gnu::noinline]] void spread_burst(Fabric& fabric, Leg leg, PortId start, Burst& burst) {
  if (burst.hops++ == hop_limit) return;
  std::vector<PortId> pending;
  // Tables with a loop would make copies for ever; here each port takes one.
  std::unordered_set<PortId> reached{start};
  const auto send_copy = [&](PortNumber entry, PortId exit) {
    const PortId next = cross_link(fabric, entry, exit, burst);
    if (next != PortId::none && reached.insert(next).second &&
        fabric.faults().lets_pass(Leg::link, next, burst)) {
      pending.push_back(next);
    }
  };
  // An adapter gives its own members a copy, since no switch sends one back.
  pending.push_back(start);
  if (leg == Leg::start) send_copy(PortNumber::management, start);
  while (!pending.empty()) {
    const PortId at = pending.back();
    pending.pop_back();
    if (!fabric.node_of(at).is_switch()) {
      fabric.data_side().receive(at, burst);
      continue;
    }
    for (const PortId exit : multicast_exits(fabric, at, burst.envelope.destination))
      send_copy(fabric[at].number, exit);
  }
}

}  // namespace

void transmit(Fabric& fabric, PortId from, Burst& burst) {
  if (Observer* observer = fabric.observer()) observer->on_send(burst);
  if (fabric.faults().lets_pass(Leg::start, from, burst)) travel(fabric, Leg::start, from, burst);
}

void travel(Fabric& fabric, Leg leg, PortId at, Burst& burst) {
  if (is_multicast(burst.envelope.destination)) return spread_burst(fabric, leg, at, burst);
  at = leg == Leg::start ? start_burst(fabric, at, burst) : relay_burst(fabric, at, burst);
  while (at != PortId::none) {
    if (burst.hops++ == hop_limit) {
      fabric.lose(at, count_expiry(fabric[at], burst.packets()), burst);
      return;
    }
    if (!fabric.faults().lets_pass(Leg::link, at, burst)) return;
    at = relay_burst(fabric, at, burst);
  }
}

}  // namespace ibtwin::fabric
