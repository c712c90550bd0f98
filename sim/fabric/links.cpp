#include "sim/fabric/links.hpp"

namespace ibtwin::fabric {
namespace {

namespace port_info = wire::port_info;
using wire::PhysicalState;
using wire::PortState;

PhysicalState physical_state(const Port& port) { return port.info.get(port_info::physical_state); }

/// A sleeping port wakes when its peer polls.
bool can_train(PhysicalState one, PhysicalState other) {
  return one != PhysicalState::disabled && other != PhysicalState::disabled &&
         (one == PhysicalState::polling || other == PhysicalState::polling);
}

void announce(Fabric& fabric, PortId port) {
  fabric.note_change(port);
  for (const PortId end : {port, fabric[port].peer}) {
    fabric.note_port_change(end);
    Node& node = fabric.node_of(end);
    if (!node.is_switch()) continue;
    node.switch_info.set(wire::switch_info::port_state_change, true);
    fabric.firmware().report({.kind = Incident::Kind::link_state, .port = end});
  }
}

void take_down(Fabric& fabric, PortId id) {
  if (physical_state(fabric[id]) != PhysicalState::link_up) return;
  for (const PortId end : {id, fabric[id].peer}) {
    Port& port = fabric[end];
    port.info.set(port_info::state, PortState::down);
    port.info.set(port_info::physical_state, port.info.get(port_info::link_down_default));
    port.set_rate(Rate{});
    port.fec.active = wire::FecMode::none;
    port.counters.add(Counter::link_downed);
    if (port.peer == end) break;  // A loopback plug has only this end.
  }
  announce(fabric, id);
}

}  // namespace

bool train(Fabric& fabric, PortId port) {
  Port& one = fabric[port];
  if (!one.plugged) return false;
  Port& other = fabric[one.peer];
  const auto agreed = negotiate(one.enabled(), other.enabled());
  if (!agreed || !can_train(physical_state(one), physical_state(other))) return false;
  const Rate carried =
      topology::at_most(topology::at_most(*agreed, one.cable_limit), other.cable_limit);
  const Rate rate = fabric.faults().limit(port, carried);
  const auto fec = negotiate(one.fec, other.fec, rate.speed);
  if (!fec) return false;

  const wire::Mtu mtu =
      std::min(one.info.get(port_info::mtu_cap), other.info.get(port_info::mtu_cap));
  const wire::VlCount lanes =
      std::min(one.info.get(port_info::vl_cap), other.info.get(port_info::vl_cap));
  for (Port* end : {&one, &other}) {
    end->set_rate(rate);
    end->fec.active = *fec;
    end->info.set(port_info::neighbor_mtu, std::min(mtu, end->info.get(port_info::neighbor_mtu)));
    end->info.set(port_info::operational_vls,
                  std::min(lanes, end->info.get(port_info::operational_vls)));
    end->info.set(port_info::physical_state, PhysicalState::link_up);
    end->info.set(port_info::state, PortState::init);
  }
  return true;
}

void set_physical_state(Fabric& fabric, PortId port, PhysicalState state) {
  take_down(fabric, port);
  fabric[port].info.set(port_info::physical_state, state);
  if (train(fabric, port)) announce(fabric, port);
}

void reinitialize(Fabric& fabric, PortId port) {
  if (fabric[port].state() == PortState::down) return;
  fabric[port].info.set(port_info::state, PortState::init);
  if (fabric[port].number == PortNumber::management) return;
  fabric[fabric[port].peer].info.set(port_info::state, PortState::init);
  announce(fabric, port);
}

void set_plugged(Fabric& fabric, PortId port, bool plugged) {
  if (fabric[port].peer == PortId::none || fabric[port].plugged == plugged) return;
  take_down(fabric, port);
  fabric[port].plugged = fabric[fabric[port].peer].plugged = plugged;
  if (train(fabric, port)) announce(fabric, port);
}

void suffer_errors(Fabric& fabric, PortId port, LinkError kind, unsigned count) {
  Counters& counters = fabric[port].counters;
  const wire::SmpData& info = fabric[port].info;
  const auto report = [&](Incident::Kind incident) {
    fabric.firmware().report({.kind = incident, .port = port});
  };
  switch (kind) {
    case LinkError::physical:
      counters.add(Counter::rcv_errors, count);
      counters.add(Counter::local_physical_errors, count);
      if (count <= info.get(port_info::local_phy_errors)) return;
      counters.add(Counter::local_link_integrity_errors);
      return report(Incident::Kind::link_integrity);
    case LinkError::buffer_overrun:
      counters.add(Counter::rcv_errors, count);
      counters.add(Counter::buffer_overruns, count);
      if (count <= info.get(port_info::overrun_errors)) return;
      counters.add(Counter::excessive_buffer_overruns);
      return report(Incident::Kind::buffer_overrun);
    case LinkError::flow_control:
      counters.add(Counter::vl_flow_control_errors, count);
      // The watchdog has no threshold: one expiry is one too many.
      if (count > 0) report(Incident::Kind::flow_control_watchdog);
      return;
  }
}

}  // namespace ibtwin::fabric
