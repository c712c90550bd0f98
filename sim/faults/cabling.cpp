#include "sim/faults/cabling.hpp"

#include <utility>

#include "sim/fabric/links.hpp"

namespace ibtwin::faults {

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

void Cabling::clear_limit(PortId port) {
  if (!fabric_[port].cable_limit && !fabric_[fabric_[port].peer].cable_limit) return;
  topology_.clear_cable_limit(end_of(port));
  for (const PortId end : {port, fabric_[port].peer}) fabric_[end].cable_limit.reset();
  bounce(port);
}

bool Cabling::mark_off(NodeId node) {
  fabric_.faults().off().insert(node);
  return ++cuts_[node] == 1;
}

void Cabling::cut_power(NodeId node) {
  if (!mark_off(node)) return;
  update(node);
  on_devices_changed(hosts_.host_of(node));
  fabric_.reset(topology_, node);
  fabric_[fabric_[node].first_port].info.set(wire::port_info::state, wire::PortState::down);
  fabric_.note_change();
}

void Cabling::restore_power(NodeId node) {
  if (--cuts_[node] > 0) return;
  cuts_.erase(node);
  fabric_.faults().off().erase(node);
  fabric_.reset(topology_, node);
  update(node);
  on_devices_changed(hosts_.host_of(node));
  fabric_.note_change();
}

void Cabling::configure(NodeId node, const topology::Node& wanted) {
  hosts_.check_device_name(node, wanted);
  topology_.configure(node, wanted);
  hosts_.review(node);
  fabric::Node& live = fabric_[node];
  if (wanted.firmware) live.model = &with_firmware(*live.model, *wanted.firmware);
  live.virtual_functions = wanted.virtual_functions;
  for (const fabric::PortId port : live.ports()) fabric_.note_port_change(port);
  on_devices_changed(hosts_.host_of(node));
}

NodeId Cabling::add(const topology::Node& node) {
  hosts_.check_addable(node);
  const NodeId id = topology_.add_with_default_guids(node);
  const HostId host = hosts_.add(id);
  fabric_.add(topology_, id);
  fabric_[id].started = fabric_.clock().now();
  on_devices_changed(host);
  fabric_.note_change();
  return id;
}

void Cabling::connect(PortId one, PortId other) {
  topology_.connect(end_of(one), end_of(other));
  // A file says nothing about the rate of a port without a cable.
  for (const PortId port : {one, other})
    topology_.set_enabled(end_of(port), fabric_[port].supported);
  fabric_[one].peer = other;
  fabric_[other].peer = one;
  update(one);
}

void Cabling::disconnect(PortId port) {
  clear_limit(port);
  pulls_.erase(cable_of(port));
  topology_.disconnect(end_of(port));
  fabric_[std::exchange(fabric_[port].peer, PortId::none)].peer = PortId::none;
}

}  // namespace ibtwin::faults
