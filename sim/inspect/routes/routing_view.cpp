#include "sim/inspect/routes/routing_view.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <string_view>

namespace ibtwin::inspect {
namespace {

template <class Entry>
std::vector<Entry> leading_entries(std::span<const Entry> table, std::size_t count) {
  const auto kept = table.first(std::min(count, table.size()));
  return {kept.begin(), kept.end()};
}

RoutingView::Switch view_of_switch(const fabric::Node& node) {
  const Lid multicast_top = node.switch_info.get(wire::switch_info::multicast_top);
  unsigned groups = node.model->multicast_entries;
  if (multicast_top != Lid::none) {
    const unsigned end = std::max<unsigned>(raw(multicast_top) + 1U, raw(Lid::first_multicast));
    groups = std::min(groups, end - raw(Lid::first_multicast));
  }
  const std::span<const PortNumber> exits = fabric::entries_in_use(node);
  return {
      .port0 = node.first_port,
      .port_count = node.port_count,
      .exits = {exits.begin(), exits.end()},
      .multicast = leading_entries(node.multicast_table.written(), node.multicast_index(groups, 0)),
      .masks_per_group = node.masks_per_group()};
}

/// `numbers` is by node: its place among the switches.
RoutingView::Port view_of_port(const fabric::Fabric& fabric, const fabric::Port& port,
                               const std::vector<std::uint32_t>& numbers) {
  const auto mappings = port.tables().sl_to_vl.written();
  RoutingView::Port view{.peer = port.peer,
                         .owner = numbers[raw(port.node)],
                         .number = port.number,
                         .state = port.state(),
                         .lid = port.lid(0),
                         .lmc = static_cast<std::uint8_t>(port.info.get(wire::port_info::lmc)),
                         .lanes = static_cast<std::uint8_t>(port.data_lanes()),
                         .sl_to_vl = {mappings.begin(), mappings.end()}};
  if (port.peer == fabric::PortId::none) return view;
  const fabric::Port& peer = fabric[port.peer];
  view.next_switch = numbers[raw(peer.node)];
  view.peer_number = peer.number;
  view.peer_state = peer.state();
  return view;
}

std::vector<RoutingView::Port> view_of_ports(const fabric::Fabric& fabric) {
  std::vector<std::uint32_t> numbers;
  std::uint32_t switches = 0;
  std::size_t count = 0;
  for (std::uint32_t id = 0; id < fabric.node_count(); ++id) {
    const fabric::Node& node = fabric[NodeId{id}];
    numbers.push_back(node.is_switch() ? switches++ : RoutingView::no_switch);
    count += node.port_count + 1 - node.first_number();
  }
  std::vector<RoutingView::Port> ports;
  ports.reserve(count);
  for (std::uint32_t id = 0; id < count; ++id)
    ports.push_back(view_of_port(fabric, fabric[fabric::PortId{id}], numbers));
  return ports;
}

}  // namespace

RoutingView::RoutingView(const fabric::Fabric& fabric) : ports(view_of_ports(fabric)) {
  for (std::uint32_t id = 0; id < fabric.node_count(); ++id) {
    if (fabric[NodeId{id}].is_switch()) switches.push_back(view_of_switch(fabric[NodeId{id}]));
  }
}

bool RoutingView::shows(const fabric::Fabric& fabric) const {
  return ports == view_of_ports(fabric) && std::ranges::all_of(switches, [&](const Switch& each) {
           const Switch now = view_of_switch(fabric.node_of(each.port0));
           // As bytes, since enums would be compared one by one.
           const auto text = [](const Switch& of) {
             return std::string_view(reinterpret_cast<const char*>(of.exits.data()),
                                     of.exits.size());
           };
           return text(now) == text(each) && now.multicast == each.multicast;
         });
}

Obstacle RoutingView::not_active(fabric::PortId id) const {
  const bool is_down = (*this)[id].state == wire::PortState::down;
  return {is_down ? Obstacle::Cause::down : Obstacle::Cause::inactive, id};
}

Obstacle RoutingView::at_end_port(fabric::PortId id) const {
  const Port& port = (*this)[id];
  if (!port.is_active()) return not_active(id);
  const Obstacle obstacle = port.owner == no_switch ? on_link(id) : Obstacle{};
  if (obstacle.cause != Obstacle::Cause::none || is_unicast(port.lid)) return obstacle;
  return {Obstacle::Cause::no_lid, id};
}

std::vector<std::uint32_t> RoutingView::islands(bool by_working_links) const {
  boost::disjoint_sets_with_storage<> sets(ports.size());
  for (std::size_t id = 0; id < ports.size(); ++id) {
    const Port& port = ports[id];
    if (port.owner != no_switch) sets.union_set(id, std::size_t{raw(switches[port.owner].port0)});
    if (port.peer != fabric::PortId::none &&
        (!by_working_links || port.state != wire::PortState::down))
      sets.union_set(id, std::size_t{raw(port.peer)});
  }
  std::vector<std::uint32_t> numbers(ports.size());
  for (std::size_t id = 0; id < ports.size(); ++id)
    numbers[id] = static_cast<std::uint32_t>(sets.find_set(id));
  return numbers;
}

}  // namespace ibtwin::inspect
