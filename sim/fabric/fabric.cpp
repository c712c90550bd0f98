#include "sim/fabric/fabric.hpp"

#include "sim/fabric/links.hpp"
#include "sim/fabric/observer.hpp"
#include "sim/fabric/packets/forwarding.hpp"
#include "sim/fabric/power_on.hpp"
#include "sim/wire/response.hpp"

namespace ibtwin::fabric {

Fabric::Fabric(const topology::Topology& topology) {
  std::size_t port_total = 0;
  for (const NodeId id : topology.nodes()) port_total += topology.node(id).ports.size();
  nodes_.reserve(topology.node_count());
  ports_.reserve(port_total);
  for (const NodeId id : topology.nodes()) {
    add(topology, id);
    // Each cable is laid as soon as both its ends exist, while one of them is still in the cache.
    for (unsigned number = 1; number <= (*this)[id].port_count; ++number) {
      const auto peer = topology.peer({id, port_number(number)});
      if (!peer || peer->node > id) continue;
      const PortId one = (*this)[id].port(port_number(number));
      const PortId other = (*this)[peer->node].port(peer->port);
      (*this)[one].peer = other;
      (*this)[other].peer = one;
      (*this)[one].plugged = (*this)[other].plugged = true;
      train(*this, one);
    }
  }
}

void Fabric::add(const topology::Topology& topology, NodeId id) {
  Node& node = nodes_.emplace_back(initial_node(topology.node(id)));
  node.first_port = static_cast<PortId>(ports_.size());
  const InitialPorts initial(topology, id);
  for (unsigned number = node.first_number(); number <= node.port_count; ++number) {
    ports_.push_back(initial[port_number(number)]);
  }
}

void Fabric::reset(const topology::Topology& topology, NodeId id) {
  firmware_->on_reset(id);
  Node fresh = initial_node(topology.node(id));
  fresh.first_port = (*this)[id].first_port;
  fresh.omissions = (*this)[id].omissions;
  fresh.started = clock_.now();
  const Node& node = (*this)[id] = std::move(fresh);
  const InitialPorts initial(topology, id);
  for (unsigned number = node.first_number(); number <= node.port_count; ++number) {
    Port& port = (*this)[node.port(port_number(number))];
    const PortId peer = port.peer;
    port = initial[port.number];
    port.peer = peer;
    // A file's LIDs were given by an SM, and a node does not keep them.
    port.info.set(wire::port_info::lid, unconfigured_lid(topology, {id, port.number}));
    port.info.set(wire::port_info::lmc, 0);
    note_port_change(node.port(port_number(number)));
  }
}

PortId Fabric::lose(PortId at, Loss reason, const Packet& packet) {
  if (observer_ != nullptr) observer_->on_loss(at, reason, packet);
  if (hosts_ != nullptr) hosts_->note_loss(at, reason, packet);
  return PortId::none;
}

PortId Fabric::lose(PortId at, Loss reason, const Burst& burst) {
  data_side_->note_loss(at, reason, burst);
  return PortId::none;
}

void Fabric::refuse(const Arrival& arrival, Loss reason) {
  if (observer_ != nullptr) observer_->on_refusal(arrival, reason);
  if (hosts_ != nullptr) hosts_->note_loss(arrival.port, reason, arrival.packet);
}

Firmware::Verdict Fabric::process(Arrival& arrival) {
  if (observer_ != nullptr) observer_->on_arrival(arrival);
  if (arrival.packet.mad.get(wire::mad::method) == wire::Method::set) warn();
  const MadFault* fault = faults_.at_agents(arrival);
  if (fault == nullptr) return firmware_->process(arrival);
  if (fault->action == MadFault::Action::silence) {
    refuse(arrival, Loss::fault);
    return Firmware::Verdict::consumed;
  }
  wire::turn_into_response(arrival.packet.mad, fault->status);
  return Firmware::Verdict::answered;
}

void Fabric::finish(Arrival& arrival, Firmware::Verdict verdict) {
  if (verdict == Firmware::Verdict::consumed) return;
  if (verdict == Firmware::Verdict::answered && !arrival.is_local) return answer(*this, arrival);
  if (verdict == Firmware::Verdict::answered && observer_ != nullptr)
    observer_->on_arrival(arrival);
  hosts_->receive(arrival);
}

bool Fabric::run_until(Time moment, std::size_t budget) {
  for (; budget > 0; --budget) {
    if (deliver_next()) continue;
    if (clock_.next_deadline().value_or(Time::max()) <= moment) warn();
    if (!clock_.fire_next(moment)) return true;
  }
  return false;
}

bool Fabric::deliver_next() {
  if (delivered_ == delivering_.size()) {
    if (arrivals_.empty()) return false;
    delivering_.clear();
    delivering_.swap(arrivals_);
    delivered_ = 0;
  }
  Arrival& arrival = delivering_[delivered_++];
  finish(arrival, process(arrival));
  return true;
}

}  // namespace ibtwin::fabric
