#include "sim/fabric/packets/hop.hpp"

#include "sim/fabric/observer.hpp"
#include "sim/fabric/packets/burst.hpp"
#include "sim/fabric/packets/keys.hpp"
#include "sim/fabric/packets/next_hop.hpp"

namespace ibtwin::fabric {
namespace {

using wire::PortState;

/// What the counters move by.
struct Amount {
  std::uint32_t packets = 1;
  std::uint32_t words = 0;
  /// Of the longest packet, in bytes.
  std::size_t payload = wire::Mad::size;
};

Amount amount_of(const Packet& packet) { return {.words = packet.envelope.words()}; }
Amount amount_of(const Burst& burst) {
  return {
      .packets = burst.packets(), .words = burst.words(), .payload = burst.payload_of(0).size()};
}

[[gnu::noinline]] void count_crossing(Counters& sender, Counters& receiver,
                                      const Envelope& envelope, unsigned lane, Amount amount) {
  const std::uint32_t packets = amount.packets;
  const std::uint32_t words = amount.words;
  sender.add(Counter::xmit_packets, packets);
  sender.add(Counter::xmit_data, words);
  receiver.add(Counter::rcv_packets, packets);
  receiver.add(Counter::rcv_data, words);
  const bool multicast = is_multicast(envelope.destination);
  sender.add(multicast ? Counter::multicast_xmit_packets : Counter::unicast_xmit_packets, packets);
  receiver.add(multicast ? Counter::multicast_rcv_packets : Counter::unicast_rcv_packets, packets);
  if (lane == vl15) {
    receiver.add(Counter::vl15_rcv_packets, packets);
    receiver.add(Counter::vl15_rcv_data, words);
    return;
  }
  sender.add(Counter::sl_xmit_data + envelope.sl, words);
  receiver.add(Counter::sl_rcv_data + envelope.sl, words);
  receiver.add(Counter::vl_rcv_packets + lane, packets);
  receiver.add(Counter::vl_rcv_data + lane, words);
}

template <class Carried>
[[gnu::noinline]] PortId discard_at_sender(Fabric& fabric, PortId exit, const Carried& packet,
                                           Loss reason) {
  const std::uint32_t packets = amount_of(packet).packets;
  fabric[exit].counters.add(Counter::xmit_discards, packets);
  fabric[exit].counters.add(
      reason == Loss::too_long ? Counter::neighbor_mtu_discards : Counter::inactive_discards,
      packets);
  return fabric.lose(exit, reason, packet);
}

/// For a Packet or a Burst.
template <class Carried>
[[gnu::noinline]] PortId cross_data_lane(Fabric& fabric, PortNumber entry, PortId exit,
                                         const Carried& packet) {
  const Amount amount = amount_of(packet);
  const Envelope& envelope = packet.envelope;
  Port& sender = fabric[exit];
  const Node& node = fabric.node_of(exit);
  const Hop hop = leave_by(fabric, entry, exit, envelope.sl);
  if (hop.barrier == Barrier::sender_not_active)
    return discard_at_sender(fabric, exit, packet, why_not_ready(sender));
  if (node.is_switch() && !may_leave_switch(fabric, exit, envelope, amount.packets)) {
    return fabric.lose(exit, Loss::p_key, packet);
  }
  if (hop.barrier == Barrier::sl_unmapped) {
    if (!node.is_switch()) {
      sender.counters.add(Counter::xmit_discards, amount.packets);
    } else {
      fabric[node.port(entry)].counters.add(Counter::rcv_switch_relay_errors, amount.packets);
      fabric[node.port(entry)].counters.add(Counter::vl_mapping_errors, amount.packets);
    }
    return fabric.lose(exit, Loss::sl_unmapped, packet);
  }
  if (amount.payload > bytes_in(sender.info.get(wire::port_info::neighbor_mtu))) {
    return discard_at_sender(fabric, exit, packet, Loss::too_long);
  }

  Port& receiver = fabric[sender.peer];
  count_crossing(sender.counters, receiver.counters, envelope, hop.lane, amount);
  if (Observer* observer = fabric.observer()) observer->on_crossing(exit, hop.lane, packet);
  if (hop.barrier == Barrier::receiver_not_ready) {
    return fabric.lose(sender.peer, Loss::port_not_active, packet);
  }
  if (receiver.state() == PortState::armed) {
    receiver.info.set(wire::port_info::state, PortState::active);
    fabric.note_port_change(sender.peer);
  }
  const bool admitted = !fabric.node_of(sender.peer).is_switch() ||
                        may_enter_switch(fabric, sender.peer, envelope, amount.packets);
  return admitted ? sender.peer : fabric.lose(sender.peer, Loss::p_key, packet);
}

}  // namespace

Loss why_not_ready(const Port& port) {
  return port.state() == PortState::down ? Loss::link_down : Loss::port_not_active;
}

unsigned lane_of(const Port& exit, PortNumber entry, const Envelope& envelope) {
  return envelope.on_vl15() ? vl15 : mapped_lane(exit.sl_to_vl(entry), envelope.sl);
}

PortId cross_link(Fabric& fabric, PortNumber entry, PortId exit, const Packet& packet) {
  const Envelope& envelope = packet.envelope;
  if (!envelope.on_vl15()) return cross_data_lane(fabric, entry, exit, packet);
  Port& sender = fabric[exit];
  if (sender.state() < PortState::init)
    return discard_at_sender(fabric, exit, packet, why_not_ready(sender));
  Counters& receiver = fabric[sender.peer].counters;
  if (envelope.global || is_multicast(envelope.destination)) {
    count_crossing(sender.counters, receiver, envelope, vl15, amount_of(packet));
  } else {
    sender.counters.count_sent_smp();
    receiver.count_received_smp();
  }
  if (Observer* observer = fabric.observer()) observer->on_crossing(exit, vl15, packet);
  return sender.peer;
}

PortId cross_link(Fabric& fabric, PortNumber entry, PortId exit, const Burst& burst) {
  return cross_data_lane(fabric, entry, exit, burst);
}

Loss count_relay_error(Port& entry, Barrier barrier, std::uint32_t packets) {
  const bool turns_back = barrier == Barrier::routed_back;
  entry.counters.add(Counter::rcv_switch_relay_errors, packets);
  entry.counters.add(turns_back ? Counter::looping_errors : Counter::dlid_mapping_errors, packets);
  return turns_back ? Loss::routed_back : Loss::no_route;
}

Loss count_expiry(Port& port, std::uint32_t packets) {
  port.counters.add(Counter::xmit_discards, packets);
  port.counters.add(Counter::lifetime_discards, packets);
  return Loss::forwarding_loop;
}

void enter_end_port(Fabric& fabric, PortId port, PortNumber entry, const Packet& packet) {
  const Envelope& envelope = packet.envelope;
  const auto lose = [&](Loss reason) { fabric.lose(port, reason, packet); };
  // QP0 and QP1 talk only to their own kind, and only QP0 answers to the permissive LID.
  if (envelope.destination_qp != envelope.source_qp) return lose(Loss::wrong_qp);
  const bool permissive = envelope.on_vl15() && envelope.destination == Lid::permissive;
  if (!permissive && !fabric[port].owns(envelope.destination)) return lose(Loss::wrong_lid);
  if (envelope.global && !fabric[port].gid_index(envelope.global->destination)) {
    return lose(Loss::wrong_gid);
  }

  const auto index =
      envelope.on_vl15() ? std::optional<std::uint16_t>(0) : admit_to_qp1(fabric, port, packet);
  if (index) fabric.accept(port, entry, *index, packet);
}

}  // namespace ibtwin::fabric
