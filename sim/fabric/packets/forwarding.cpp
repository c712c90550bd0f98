#include "sim/fabric/packets/forwarding.hpp"

#include "sim/fabric/observer.hpp"
#include "sim/fabric/packets/directed_route.hpp"
#include "sim/fabric/packets/hop.hpp"
#include "sim/fabric/packets/multicast.hpp"
#include "sim/fabric/packets/next_hop.hpp"

namespace ibtwin::fabric {
namespace {

/// Each method takes the port that the packet is at, and gives the next one or none.
class Journey {
 public:
  Journey(Fabric& fabric, Packet& packet)
      : fabric_(fabric),
        packet_(packet),
        envelope_(packet.envelope),
        directed_(envelope_.on_vl15() && wire::is_directed(packet.mad)) {}

  PortId start(PortId from) {
    const Port& port = fabric_[from];
    if (port.owns(envelope_.destination)) {
      const auto needed = envelope_.on_vl15() ? wire::PortState::init : wire::PortState::active;
      return port.state() >= needed ? reach_node(from) : lose(from, why_not_ready(port));
    }
    if (!fabric_.node_of(from).is_switch()) {
      return cross_link(fabric_, PortNumber::management, from, packet_);
    }
    if (envelope_.destination != Lid::permissive) return follow_table(from);
    return directed_ ? follow_path(from) : reach_node(from);
  }

  PortId arrive(PortId at) {
    const bool in_transit =
        fabric_.node_of(at).is_switch() && envelope_.destination != Lid::permissive;
    return in_transit ? follow_table(at) : reach_node(at);
  }

 private:
  /// The packet is for this node, unless a directed route leads it on.
  PortId reach_node(PortId at) {
    const PortId end_port = fabric_.end_port(at);
    const PortNumber entry = fabric_[at].number;
    if (envelope_.destination != Lid::permissive &&
        !fabric_[end_port].owns(envelope_.destination)) {
      return lose(at, is_multicast(envelope_.destination) ? Loss::multicast : Loss::wrong_lid);
    }
    const DirectedStep step =
        directed_ ? continue_directed_route(packet_.mad, fabric_.node_of(at).is_switch(), entry)
                  : DirectedStep::deliver;
    switch (step) {
      case DirectedStep::leave_by_path:
        envelope_.source = envelope_.destination = Lid::permissive;
        return follow_path(at);
      case DirectedStep::continue_by_lid:
        envelope_.source = fabric_[end_port].lid();
        envelope_.destination = trailing_destination(packet_.mad);
        // The switch's SMI sends it anew, so it may leave by the port it came in on.
        return end_port;
      case DirectedStep::deliver: enter_end_port(fabric_, end_port, entry, packet_); break;
      case DirectedStep::drop: return lose(at, why_route_ends(at));
    }
    return PortId::none;
  }

  [[nodiscard]] Loss why_route_ends(PortId at) const {
    const unsigned hops = packet_.mad.get(wire::smp::hop_count);
    const bool is_sound =
        hops <= wire::smp::max_hops && packet_.mad.get(wire::smp::hop_pointer) <= hops + 1;
    return is_sound && !fabric_.node_of(at).is_switch() ? Loss::not_a_switch
                                                        : Loss::bad_hop_pointer;
  }

  PortId follow_path(PortId at) {
    const Node& node = fabric_.node_of(at);
    const PortNumber exit = directed_exit(packet_.mad);
    if (exit == PortNumber::management || !node.has_port(exit)) return lose(at, Loss::no_such_port);
    return cross_link(fabric_, fabric_[at].number, node.port(exit), packet_);
  }

  [[gnu::noinline]] PortId follow_table(PortId at) {
    if (is_multicast(envelope_.destination)) {
      replicate(fabric_, at, packet_);
      return lose(at, Loss::multicast);
    }
    const Hop hop = look_up(fabric_, at, envelope_.destination);
    if (hop.barrier != Barrier::none)
      return lose(at, count_relay_error(fabric_[at], hop.barrier, 1));
    if (hop.exit == fabric_.node_of(at).first_port) return reach_node(at);
    return cross_link(fabric_, fabric_[at].number, hop.exit, packet_);
  }

  PortId lose(PortId at, Loss reason) { return fabric_.lose(at, reason, packet_); }

  Fabric& fabric_;
  Packet& packet_;
  Envelope& envelope_;
  const bool directed_;
};

/// Changes the packet on its way.
void launch(Fabric& fabric, PortId from, Packet& packet) {
  packet.envelope.origin = from;
  if (Observer* observer = fabric.observer()) observer->on_send(packet);
  if (fabric.faults().lets_pass(Leg::start, from, packet)) travel(fabric, Leg::start, from, packet);
}

}  // namespace

void transmit(Fabric& fabric, PortId from, Packet packet) {
  if (packet.mad.get(wire::mad::response_bit)) fabric.firmware().on_host_response(from, packet.mad);
  launch(fabric, from, packet);
}

// With its steps inlined, a hop takes half the time.
[[gnu::flatten]] void travel(Fabric& fabric, Leg leg, PortId at, Packet& packet) {
  Journey journey(fabric, packet);
  at = leg == Leg::start ? journey.start(at) : journey.arrive(at);
  while (at != PortId::none) {
    if (packet.hops++ == hop_limit) {
      fabric.lose(at, count_expiry(fabric[at], 1), packet);
      return;
    }
    if (!fabric.faults().lets_pass(Leg::link, at, packet)) return;
    at = journey.arrive(at);
  }
}

Envelope return_envelope(const Fabric& fabric, const Arrival& arrival) {
  const Port& port = fabric[arrival.port];
  Envelope envelope = arrival.packet.envelope;
  envelope.origin = arrival.port;
  std::swap(envelope.source, envelope.destination);
  std::swap(envelope.source_qp, envelope.destination_qp);
  if (envelope.source == Lid::permissive && envelope.destination != Lid::permissive) {
    envelope.source = port.lid();
  }
  if (!envelope.on_vl15()) envelope.p_key = port.tables().p_keys[arrival.p_key_index];
  if (envelope.global) {
    const Gid addressed = envelope.global->destination;
    envelope.global->destination = envelope.global->source;
    envelope.global->source = port.gid(port.gid_index(addressed).value_or(0));
  }
  return envelope;
}

void answer(Fabric& fabric, Arrival& arrival) {
  Packet& packet = arrival.packet;
  packet.envelope = return_envelope(fabric, arrival);
  packet.hops = 0;
  packet.is_copy = false;
  if (wire::is_directed(packet.mad) && packet.mad.get(wire::smp::dr_dlid) == Lid::permissive) {
    // The way back starts with the directed part, if the route had one.
    const unsigned hops = packet.mad.get(wire::smp::hop_count);
    packet.mad.set(wire::smp::hop_pointer, hops);
    if (hops > 0) packet.envelope.source = packet.envelope.destination = Lid::permissive;
  }
  launch(fabric, arrival.port, packet);
}

}  // namespace ibtwin::fabric
