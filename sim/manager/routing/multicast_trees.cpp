#include "sim/manager/routing/multicast_trees.hpp"

#include <algorithm>

#include "sim/manager/routing/tiers.hpp"

namespace ibtwin::manager {

using fabric::PortId;

void MulticastTrees::clear_tables() {
  for (const NodeId id : subnet_.found.switches) fabric_[id].multicast_table = {};
}

void MulticastTrees::set_top(Lid top, bool may_lower) {
  for (const NodeId id : subnet_.found.switches) {
    wire::SmpData& info = fabric_[id].switch_info;
    const Lid floor = may_lower ? Lid::none : info.get(wire::switch_info::multicast_top);
    info.set(wire::switch_info::multicast_top, std::max(top, floor));
  }
}

unsigned MulticastTrees::capacity() const {
  unsigned count = raw(Lid::permissive) - raw(Lid::first_multicast);
  for (const NodeId id : subnet_.found.switches) {
    count = std::min(count, fabric_[id].switch_info.get(wire::switch_info::multicast_cap));
  }
  return count;
}

void MulticastTrees::write(Lid group, std::span<const PortId> members) {
  const unsigned index = raw(group) - raw(Lid::first_multicast);
  for (const NodeId id : subnet_.found.switches) {
    fabric::Node& node = fabric_[id];
    for (unsigned position = 0; position < node.masks_per_group(); ++position) {
      node.multicast_table.set(node.multicast_index(index, position), 0);
    }
  }
  if (members.size() < 2 || subnet_.found.switches.empty()) return;
  if (uplinks_.empty()) span_switches();

  std::unordered_map<NodeId, std::size_t> members_below;
  for (const PortId member : members) {
    const PortId exit = fabric_.node_of(member).is_switch() ? member : fabric_[member].peer;
    // A cable may have been moved since the sweep.
    if (exit == PortId::none || !uplinks_.contains(fabric_[exit].node)) continue;
    add_exit(index, exit);
    for (NodeId at = fabric_[exit].node; uplinks_.at(at); at = fabric_[uplinks_.at(at)->far].node) {
      ++members_below[at];
    }
  }
  for (const auto& [below, count] : members_below) {
    if (count == members.size()) continue;
    add_exit(index, uplinks_.at(below)->near);
    add_exit(index, uplinks_.at(below)->far);
  }
}

void MulticastTrees::add_exit(unsigned group, PortId port) {
  fabric::Node& node = fabric_.node_of(port);
  const unsigned number = raw(fabric_[port].number);
  const std::size_t at = node.multicast_index(group, number / fabric::ports_per_mask);
  node.multicast_table.set(at, node.multicast_table[at] | 1U << number % fabric::ports_per_mask);
}

/// From the top of a fat tree, so that multicast too goes first up and then down.
void MulticastTrees::span_switches() {
  const std::vector<Tier> tiers = find_tiers(fabric_, subnet_.found);
  const auto root = std::ranges::max_element(tiers, {}, &Tier::level) - tiers.begin();
  std::vector<NodeId> order{subnet_.found.switches[root]};
  uplinks_[order[0]] = std::nullopt;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t done = 0; done < order.size(); ++done) {
    const fabric::Node& node = fabric_[order[done]];
    for (unsigned number = 1; number <= node.port_count; ++number) {
      const PortId id = node.port(port_number(number));
      const fabric::Port& port = fabric_[id];
      if (!is_up(port) || !fabric_.node_of(port.peer).is_switch()) continue;
      const NodeId child = fabric_[port.peer].node;
      if (uplinks_.emplace(child, Uplink{.near = port.peer, .far = id}).second)
        order.push_back(child);
    }
  }
}

}  // namespace ibtwin::manager
