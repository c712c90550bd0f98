#include "sim/topology/tiers.hpp"

#include <algorithm>
#include <climits>

#include "sim/topology/device_model.hpp"

namespace ibtwin::topology {
namespace {

constexpr unsigned no_tier = UINT_MAX;

/// Breadth first from the switches in `front`, which are leaves.
void climb_tiers(const Neighbours& neighbours, std::vector<std::size_t> front,
                 std::vector<unsigned>& tiers) {
  for (const std::size_t leaf : front) tiers[leaf] = 0;
  for (std::size_t done = 0; done < front.size(); ++done) {
    for (const std::size_t next : neighbours[front[done]]) {
      if (tiers[next] != no_tier) continue;
      tiers[next] = tiers[front[done]] + 1;
      front.push_back(next);
    }
  }
}

/// A leaf or spine with no hosts below it seems two tiers higher than it is. It gives itself away
/// by reaching only what one switch of its real tier reaches.
void lower_empty_switches(const Neighbours& neighbours, std::vector<unsigned>& tiers) {
  const std::vector<unsigned> seeming = tiers;
  for (std::size_t at = 0; at < tiers.size(); ++at) {
    if (seeming[at] != 2 && seeming[at] != 3) continue;
    std::vector<std::size_t> parents;
    std::vector<std::size_t> leaves;
    for (const std::size_t next : neighbours[at])
      (seeming[next] == 4 ? leaves : parents).push_back(next);
    const auto is_twin = [&](std::size_t other) {
      return seeming[other] + 2 == seeming[at] && std::ranges::includes(neighbours[other], parents);
    };
    if (std::ranges::none_of(neighbours[parents.front()], is_twin)) continue;
    tiers[at] -= 2;
    for (const std::size_t leaf : leaves) tiers[leaf] = 0;
  }
}

}  // namespace

std::vector<unsigned> find_tiers(const Neighbours& neighbours,
                                 const std::vector<unsigned>& adapters) {
  std::vector<std::size_t> leaves;
  for (std::size_t at = 0; at < neighbours.size(); ++at) {
    // A management host on a spine does not make that a leaf.
    const auto is_far_fuller = [&](std::size_t next) { return adapters[next] >= 2 * adapters[at]; };
    if (adapters[at] > 0 && std::ranges::none_of(neighbours[at], is_far_fuller))
      leaves.push_back(at);
  }
  std::vector<unsigned> tiers(neighbours.size(), no_tier);
  climb_tiers(neighbours, leaves, tiers);
  for (std::size_t at = 0; at < tiers.size(); ++at) {
    if (tiers[at] == no_tier) climb_tiers(neighbours, {at}, tiers);
  }
  lower_empty_switches(neighbours, tiers);

  constexpr unsigned max_tiers = 8;
  std::size_t ends = 0;
  std::size_t ends_among_leaves = 0;
  for (std::size_t at = 0; at < tiers.size(); ++at) {
    if (tiers[at] >= max_tiers) return {};
    ends += neighbours[at].size();
    for (const std::size_t next : neighbours[at]) ends_among_leaves += tiers[at] + tiers[next] == 0;
  }
  if (tiers.size() > 2 && 3 * ends_among_leaves > ends) return {};
  return tiers;
}

std::vector<std::optional<unsigned>> tiers_of(const Topology& topology) {
  std::vector<NodeId> switches;
  std::vector<std::size_t> numbers(topology.node_count());
  for (const NodeId id : topology.nodes()) {
    numbers[raw(id)] = switches.size();
    if (topology.node(id).is_switch()) switches.push_back(id);
  }
  Neighbours neighbours(switches.size());
  std::vector<unsigned> adapters(switches.size());
  for (std::size_t at = 0; at < switches.size(); ++at) {
    for (const auto& [near, far] : cables_of(topology, switches[at])) {
      if (!topology.node(far.node).is_switch()) {
        ++adapters[at];
      } else if (far.node != near.node) {
        neighbours[at].push_back(numbers[raw(far.node)]);
      }
    }
    std::ranges::sort(neighbours[at]);
    neighbours[at].erase(std::ranges::unique(neighbours[at]).begin(), neighbours[at].end());
  }
  const std::vector<unsigned> found = find_tiers(neighbours, adapters);
  std::vector<std::optional<unsigned>> tiers(topology.node_count());
  for (std::size_t at = 0; at < found.size(); ++at) tiers[raw(switches[at])] = found[at];
  return tiers;
}

std::vector<Link> cables_of(const Topology& topology, NodeId node) {
  std::vector<Link> cables;
  if (is_aggregation_node(topology.node(node))) return cables;
  for (unsigned number = 1; number <= topology.node(node).port_count(); ++number) {
    const End near{node, port_number(number)};
    const auto far = topology.peer(near);
    if (far && !is_aggregation_node(topology.node(far->node))) cables.push_back({near, *far});
  }
  return cables;
}

}  // namespace ibtwin::topology
