#include "sim/control/cabling.hpp"

#include "sim/control/fault_list.hpp"
#include "sim/fabric/links.hpp"
#include "sim/transport/session.hpp"

namespace ibtwin::control {

using fabric::PortId;

void Cabling::update(PortId port) {
  const PortId peer = fabric_[port].peer;
  if (peer == PortId::none) return;
  const bool has_power = !cuts_.contains(fabric_[port].node) && !cuts_.contains(fabric_[peer].node);
  set_plugged(fabric_, port, has_power && !pulls_.contains(cable_of(port)));
}

void Cabling::update(NodeId node) {
  for (unsigned number = 1; number <= fabric_[node].port_count; ++number)
    update(fabric_[node].port(port_number(number)));
}

void Cabling::pull(PortId cable) {
  ++pulls_[cable];
  update(cable);
}

void Cabling::push(PortId cable) {
  if (--pulls_[cable] == 0) pulls_.erase(cable);
  update(cable);
}

void Cabling::bounce(PortId port) {
  if (fabric_[port].peer == PortId::none) return;
  pull(cable_of(port));
  push(cable_of(port));
}

void Cabling::cut_power(NodeId node) {
  if (++cuts_[node] > 1) return;
  fabric_.faults().off().insert(node);
  update(node);
  control_.sessions.refresh(control_.simulation.hosts.host_of(node));
  fabric_.reset(control_.simulation.topology, node);
  fabric_[fabric_[node].first_port].info.set(wire::port_info::state, wire::PortState::down);
  fabric_.note_change();
}

void Cabling::restore_power(NodeId node) {
  if (!removed.contains(node)) removed_cables.erase(node);
  if (--cuts_[node] > 0) return;
  cuts_.erase(node);
  fabric_.faults().off().erase(node);
  fabric_.reset(control_.simulation.topology, node);
  update(node);
  control_.sessions.refresh(control_.simulation.hosts.host_of(node));
  fabric_.note_change();
}

NodeId Cabling::add(const topology::Node& node) {
  simulation::Simulation& simulation = control_.simulation;
  simulation.hosts.check_addable(node);
  const NodeId id = simulation.topology.add_with_default_guids(node);
  const HostId host = simulation.hosts.add(id);
  fabric_.add(simulation.topology, id);
  fabric_[id].started = fabric_.clock().now();
  control_.sessions.refresh(host);
  fabric_.note_change();
  return id;
}

void Cabling::connect(PortId one, PortId other) {
  topology::Topology& topology = control_.simulation.topology;
  topology.connect(end_of(one), end_of(other));
  // A file says nothing about the rate of a port without a cable.
  for (const PortId port : {one, other})
    topology.set_enabled(end_of(port), fabric_[port].supported);
  fabric_[one].peer = other;
  fabric_[other].peer = one;
  update(one);
}

void Cabling::disconnect(PortId port) {
  const PortId cable = cable_of(port);
  // A removal is listed once it has taken the node's cables.
  if (const NodeId node = fabric_[port].node;
      removed.contains(node) &&
      control_.part<FaultList>().find(fault_key("remove", node)).is_null())
    removed_cables[node].emplace_back(port, fabric_[port].peer);
  pull(cable);
  for (const char* kind : {"unplug", "flap", "degrade"})
    control_.part<FaultList>().undo(fault_key(kind, cable));
  pulls_.erase(cable);
  control_.simulation.topology.disconnect(end_of(port));
  fabric_[std::exchange(fabric_[port].peer, PortId::none)].peer = PortId::none;
}

}  // namespace ibtwin::control
