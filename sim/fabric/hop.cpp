#include "sim/fabric/hop.hpp"

#include "sim/fabric/keys.hpp"
#include "sim/fabric/next_hop.hpp"
#include "sim/fabric/observer.hpp"

namespace ibtwin::fabric {
namespace {

using wire::PortState;

[[gnu::noinline]] void count_crossing(Counters& sender, Counters& receiver,
                                      const Envelope& envelope, unsigned lane) {
  const unsigned words = envelope.words();
  sender.add(Counter::xmit_packets);
  sender.add(Counter::xmit_data, words);
  receiver.add(Counter::rcv_packets);
  receiver.add(Counter::rcv_data, words);
  const bool multicast = is_multicast(envelope.destination);
  sender.add(multicast ? Counter::multicast_xmit_packets : Counter::unicast_xmit_packets);
  receiver.add(multicast ? Counter::multicast_rcv_packets : Counter::unicast_rcv_packets);
  if (lane == vl15) {
    receiver.add(Counter::vl15_rcv_packets);
    receiver.add(Counter::vl15_rcv_data, words);
    return;
  }
  sender.add(Counter::sl_xmit_data + envelope.sl, words);
  receiver.add(Counter::sl_rcv_data + envelope.sl, words);
  receiver.add(Counter::vl_rcv_packets + lane);
  receiver.add(Counter::vl_rcv_data + lane, words);
}

[[gnu::noinline]] PortId discard_at_sender(Fabric& fabric, PortId exit, const Packet& packet) {
  fabric[exit].counters.add(Counter::xmit_discards);
  fabric[exit].counters.add(Counter::inactive_discards);
  return fabric.lose(exit, why_not_ready(fabric[exit]), packet);
}

[[gnu::noinline]] PortId cross_data_lane(Fabric& fabric, PortNumber entry, PortId exit,
                                         const Packet& packet) {
  const Envelope& envelope = packet.envelope;
  Port& sender = fabric[exit];
  const Node& node = fabric.node_of(exit);
  const Hop hop = leave_by(fabric, entry, exit, envelope.sl);
  if (hop.barrier == Barrier::sender_not_active) return discard_at_sender(fabric, exit, packet);
  if (node.is_switch() && !may_leave_switch(fabric, exit, envelope)) {
    return fabric.lose(exit, Loss::p_key, packet);
  }
  if (hop.barrier == Barrier::sl_unmapped) {
    if (!node.is_switch()) {
      sender.counters.add(Counter::xmit_discards);
    } else {
      fabric[node.port(entry)].counters.add(Counter::rcv_switch_relay_errors);
      fabric[node.port(entry)].counters.add(Counter::vl_mapping_errors);
    }
    return fabric.lose(exit, Loss::sl_unmapped, packet);
  }

  Port& receiver = fabric[sender.peer];
  count_crossing(sender.counters, receiver.counters, envelope, hop.lane);
  if (Observer* observer = fabric.observer()) observer->on_crossing(exit, hop.lane, packet);
  if (hop.barrier == Barrier::receiver_not_ready) {
    return fabric.lose(sender.peer, Loss::port_not_active, packet);
  }
  if (receiver.state() == PortState::armed) {
    receiver.info.set(wire::port_info::state, PortState::active);
  }
  const bool admitted =
      !fabric.node_of(sender.peer).is_switch() || may_enter_switch(fabric, sender.peer, envelope);
  return admitted ? sender.peer : fabric.lose(sender.peer, Loss::p_key, packet);
}

}  // namespace

Loss why_not_ready(const Port& port) {
  return port.state() == PortState::down ? Loss::link_down : Loss::port_not_active;
}

unsigned lane_of(const Port& exit, PortNumber entry, const Envelope& envelope) {
  return envelope.on_vl15() ? vl15 : mapped_lane(exit.tables().sl_to_vl[raw(entry)], envelope.sl);
}

PortId cross_link(Fabric& fabric, PortNumber entry, PortId exit, const Packet& packet) {
  const Envelope& envelope = packet.envelope;
  if (!envelope.on_vl15()) return cross_data_lane(fabric, entry, exit, packet);
  Port& sender = fabric[exit];
  if (sender.state() < PortState::init) return discard_at_sender(fabric, exit, packet);
  Counters& receiver = fabric[sender.peer].counters;
  if (envelope.global || is_multicast(envelope.destination)) {
    count_crossing(sender.counters, receiver, envelope, vl15);
  } else {
    sender.counters.count_sent_smp();
    receiver.count_received_smp();
  }
  if (Observer* observer = fabric.observer()) observer->on_crossing(exit, vl15, packet);
  return sender.peer;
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
