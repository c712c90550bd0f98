#include "sim/inspect/routes/routing_view.hpp"

#include <boost/pending/disjoint_sets.hpp>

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

RoutingView::Port view_of_port(const fabric::Port& port, std::uint32_t owner) {
  // The codes from 1 on mean 1, 2, 4, 8 and 15 lanes.
  const unsigned code = std::max<unsigned>(raw(port.info.get(wire::port_info::operational_vls)), 1);
  const auto mappings = port.tables().sl_to_vl.written();
  return {.peer = port.peer,
          .owner = owner,
          .number = port.number,
          .state = port.state(),
          .lid = port.lid(0),
          .lmc = static_cast<std::uint8_t>(port.info.get(wire::port_info::lmc)),
          .lanes = static_cast<std::uint8_t>(std::min(1U << (code - 1), fabric::vl15)),
          .sl_to_vl = {mappings.begin(), mappings.end()}};
}

}  // namespace

RoutingView::RoutingView(const fabric::Fabric& fabric) {
  for (std::uint32_t id = 0; id < fabric.node_count(); ++id) {
    const fabric::Node& node = fabric[NodeId{id}];
    const auto owner = node.is_switch() ? static_cast<std::uint32_t>(switches.size()) : no_switch;
    if (node.is_switch()) switches.push_back(view_of_switch(node));
    for (unsigned number = node.first_number(); number <= node.port_count; ++number)
      ports.push_back(view_of_port(fabric[node.port(port_number(number))], owner));
  }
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
