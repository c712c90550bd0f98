#include "sim/manager/sm/activation.hpp"

#include <algorithm>

namespace ibtwin::manager {
namespace {

namespace port_info = wire::port_info;
using fabric::Port;
using fabric::PortId;
using wire::PortState;

/// Other partitions, which an earlier SM may have set up, stay.
void join_default_partition(Port& port, const fabric::Node& node, bool must_be_full) {
  const auto& keys = port.tables().p_keys;
  std::optional<unsigned> place;
  for (unsigned index = 0; index < node.model->p_keys; ++index) {
    if (partition_of(keys[index]) == partition_of(PKey::full_default)) {
      if (is_full_member(keys[index]) || !must_be_full) return;
      place = index;
      break;
    }
    if (!place && partition_of(keys[index]) == 0) place = index;
  }
  port.writable_tables().p_keys.set(place.value_or(0), PKey::full_default);
}

/// The port that faces an adapter lets through only that adapter's partitions.
void enforce_partitions(Port& port, const Port& adapter) {
  if (!std::ranges::equal(port.tables().p_keys.written(), adapter.tables().p_keys.written())) {
    port.writable_tables().p_keys = adapter.tables().p_keys;
  }
  port.info.set(port_info::enforce_inbound, true);
  port.info.set(port_info::enforce_outbound, true);
}

void activate_link_end(fabric::Fabric& fabric, Port& port) {
  constexpr unsigned stall_count = 7;
  constexpr unsigned queue_life_at_edge = 16;
  const Port& peer = fabric[port.peer];
  const auto agreed = [&](auto cap) { return std::min(port.info.get(cap), peer.info.get(cap)); };
  port.info.set(port_info::neighbor_mtu, agreed(port_info::mtu_cap));
  port.info.set(port_info::operational_vls, agreed(port_info::vl_cap));
  port.info.set(port_info::state, PortState::active);

  const NodeType type = fabric[port.node].type;
  if (type == NodeType::router) port.info.set(port_info::hoq_life, queue_life_at_edge);
  if (type != NodeType::switch_node) return;
  const bool is_edge = !fabric[peer.node].is_switch();
  port.info.set(port_info::vl_stall_count, stall_count);
  port.info.set(port_info::hoq_life, is_edge ? queue_life_at_edge : subnet_timeout);
  if (is_edge) enforce_partitions(port, peer);
}

bool lacks_lid(const fabric::Fabric& fabric, PortId id) {
  return !fabric.node_of(id).is_switch() && !is_unicast(fabric[id].lid());
}

}  // namespace

void activate(fabric::Fabric& fabric, const Discovered& found, PortId sm) {
  for (const PortId id : found.end_ports) {
    Port& port = fabric[id];
    port.info.copy(port_info::gid_prefix, fabric[sm].info);
    port.info.set(port_info::sm_lid, fabric[sm].lid());
    port.info.set(port_info::sm_sl, 0);
    port.info.set(port_info::subnet_timeout, subnet_timeout);
    join_default_partition(port, fabric.node_of(id), id == sm);
  }
  if (is_up(fabric[sm]) && fabric.node_of(fabric[sm].peer).is_switch()) {
    enforce_partitions(fabric[fabric[sm].peer], fabric[sm]);
  }
  for (const NodeId id : found.switches) {
    fabric::Node& node = fabric[id];
    node.switch_info.set(wire::switch_info::life_time, subnet_timeout);
    node.switch_info.set(wire::switch_info::port_state_change, false);
    fabric[node.first_port].info.set(port_info::state, PortState::active);
  }
  for (const PortId id : found.linked_ports) {
    Port& port = fabric[id];
    if (port.state() == PortState::active) continue;
    if (!lacks_lid(fabric, id) && !lacks_lid(fabric, port.peer)) activate_link_end(fabric, port);
  }
  for (const PortId id : found.end_ports) fabric.note_port_change(id);
}

bool is_active(const fabric::Fabric& fabric, const Discovered& found) {
  const auto has_lid = [&](PortId id) { return is_unicast(fabric[id].lid()); };
  const auto runs = [&](PortId id) { return fabric[id].state() == PortState::active; };
  return std::ranges::all_of(found.end_ports, has_lid) &&
         std::ranges::all_of(found.end_ports, runs) &&
         std::ranges::all_of(found.linked_ports, runs);
}

}  // namespace ibtwin::manager
