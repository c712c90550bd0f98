#include "sim/manager/routing/tiers.hpp"

#include <algorithm>

#include "sim/manager/routing/switch_graph.hpp"

namespace ibtwin::manager {
namespace {

unsigned count_adapters(const fabric::Fabric& fabric, const fabric::Node& node) {
  unsigned count = 0;
  for (unsigned number = 1; number <= node.port_count; ++number) {
    const fabric::PortId peer = fabric[node.port(port_number(number))].peer;
    if (peer != fabric::PortId::none && !fabric.node_of(peer).is_switch()) ++count;
  }
  return count;
}

/// Real spines carry a management host or an aggregation node, so a few adapters make no leaf.
std::vector<std::uint32_t> find_leaves(const fabric::Fabric& fabric, const Discovered& found) {
  std::vector<unsigned> adapters;
  unsigned most = 0;
  for (const NodeId id : found.switches) {
    most = std::max(most, adapters.emplace_back(count_adapters(fabric, fabric[id])));
  }
  std::vector<std::uint32_t> leaves;
  for (std::uint32_t index = 0; index < adapters.size(); ++index) {
    if (adapters[index] * 4 >= most) leaves.push_back(index);
  }
  return leaves;
}

}  // namespace

std::vector<Tier> find_tiers(const fabric::Fabric& fabric, const Discovered& found) {
  const SwitchGraph graph(fabric, found, Links::cabled);
  std::vector<Tier> tiers(graph.size());
  std::vector<std::uint32_t> order = find_leaves(fabric, found);
  for (const std::uint32_t leaf : order) tiers[leaf].level = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t done = 0; done < order.size(); ++done) {
    const Tier own = tiers[order[done]];
    const auto edges = graph.edges(order[done]);
    const auto leads_up = [&](SwitchGraph::Edge edge) {
      return edge.parallel == 0 && tiers[edge.neighbour].level > own.level;
    };
    const auto parents = static_cast<std::uint32_t>(std::ranges::count_if(edges, leads_up));
    for (const SwitchGraph::Edge edge : edges) {
      if (!leads_up(edge)) continue;
      Tier& parent = tiers[edge.neighbour];
      if (parent.level == UINT32_MAX) order.push_back(edge.neighbour);
      parent.level = own.level + 1;
      parent.share = std::clamp<std::uint32_t>(own.share * parents, parent.share, UINT16_MAX);
    }
  }
  return tiers;
}

}  // namespace ibtwin::manager
