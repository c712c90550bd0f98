#include "sim/manager/routing/multicast_trees.hpp"

#include <algorithm>
#include <utility>

namespace ibtwin::manager {

using fabric::PortId;

/// Each switch links to its neighbour of the lowest rank, so multicast too goes up and then down.
bool MulticastTrees::update_spanning_tree() {
  const SwitchGraph& graph = subnet_.routing.graph();
  std::vector<Uplink> uplinks(graph.size());
  for (const std::uint32_t index : graph.ranked()) {
    std::uint32_t lowest = graph.rank(index);
    PortNumber exit = PortNumber::none;
    for (const SwitchGraph::Edge& edge : graph.edges(index)) {
      if (edge.direction == SwitchGraph::Direction::dead || graph.rank(edge.neighbour) >= lowest)
        continue;
      lowest = graph.rank(edge.neighbour);
      exit = edge.exit;
    }
    if (exit == PortNumber::none) continue;
    const PortId near = fabric_[graph.node(index)].port(exit);
    uplinks[index] = {near, fabric_[near].peer};
  }
  return std::exchange(uplinks_, std::move(uplinks)) != uplinks_;
}

void MulticastTrees::clear(Lid top) {
  trees_.clear();
  exits_.clear();
  top_ = top;
  for (const NodeId id : subnet_.found.switches) {
    fabric_[id].multicast_table = {};
    fabric_[id].switch_info.set(wire::switch_info::multicast_top, top);
  }
}

void MulticastTrees::raise_top(Lid top) {
  if (top <= top_) return;
  top_ = top;
  for (const NodeId id : subnet_.found.switches) {
    wire::SmpData& info = fabric_[id].switch_info;
    info.set(wire::switch_info::multicast_top,
             std::max(top, info.get(wire::switch_info::multicast_top)));
  }
}

unsigned MulticastTrees::capacity() const {
  unsigned count = raw(Lid::permissive) - raw(Lid::first_multicast);
  for (const NodeId id : subnet_.found.switches) {
    count = std::min(count, fabric_[id].switch_info.get(wire::switch_info::multicast_cap));
  }
  return count;
}

template <class Visit>
void MulticastTrees::climb(PortId port, Visit visit) const {
  while (true) {
    const Uplink& uplink = uplinks_[subnet_.routing.graph().index_of(fabric_[port].node)];
    if (uplink.far == PortId::none) return;
    visit(fabric_[port].node, uplink);
    port = uplink.far;
  }
}

void MulticastTrees::add(Lid group, PortId member) {
  const SwitchGraph& graph = subnet_.routing.graph();
  const PortId now = fabric_.node_of(member).is_switch() ? member : fabric_[member].peer;
  // There may be no switch, or the cable may have been moved since the sweep.
  if (now == PortId::none || !graph.is_reached(graph.index_of(fabric_[now].node))) return;
  const PortId exit = exits_.try_emplace(member, now).first->second;
  if (!trees_.contains(group)) clear_group(group);
  Tree& tree = trees_[group];
  const PortId other = tree.exits.empty() ? exit : tree.exits.begin()->first;
  if (++tree.exits[exit] > 1) return;
  climb(exit, [&](NodeId at, const Uplink&) { ++tree.members_below[at]; });
  write_branch(group, tree, exit);
  write_branch(group, tree, other);
}

void MulticastTrees::remove(Lid group, PortId member) {
  if (!trees_.contains(group) || !exits_.contains(member)) return;
  Tree& tree = trees_.at(group);
  const PortId exit = exits_.at(member);
  if (!tree.exits.contains(exit) || --tree.exits.at(exit) > 0) return;
  tree.exits.erase(exit);
  climb(exit, [&](NodeId at, const Uplink&) { --tree.members_below[at]; });
  write_branch(group, tree, exit);
  if (tree.exits.empty()) {
    trees_.erase(group);
  } else {
    write_branch(group, tree, tree.exits.begin()->first);
  }
}

/// A link is in the group if it has members on both sides. When a member comes or goes, that can
/// change only on its own branch, and on the stretch that all other members' branches share.
void MulticastTrees::write_branch(Lid group, Tree& tree, PortId exit) {
  write_entry(group, exit, tree.exits.size() > 1 && tree.exits.contains(exit));
  climb(exit, [&](NodeId at, const Uplink& uplink) {
    const std::size_t below = tree.members_below[at];
    for (const PortId end : {uplink.near, uplink.far}) {
      write_entry(group, end, below > 0 && below < tree.exits.size());
    }
  });
}

void MulticastTrees::write_entry(Lid group, PortId port, bool is_in_group) {
  fabric::Node& node = fabric_.node_of(port);
  const unsigned number = raw(fabric_[port].number);
  const std::size_t at =
      node.multicast_index(raw(group) - raw(Lid::first_multicast), number / fabric::ports_per_mask);
  const unsigned bit = 1U << number % fabric::ports_per_mask;
  const unsigned others = node.multicast_table[at] & ~bit;
  node.multicast_table.set(at, is_in_group ? others | bit : others);
}

/// Another SM, or a snapshot, may have left entries under this LID.
void MulticastTrees::clear_group(Lid group) {
  for (const NodeId id : subnet_.found.switches) {
    fabric::Node& node = fabric_[id];
    for (unsigned position = 0; position < node.masks_per_group(); ++position) {
      node.multicast_table.set(
          node.multicast_index(raw(group) - raw(Lid::first_multicast), position), 0);
    }
  }
}

}  // namespace ibtwin::manager
