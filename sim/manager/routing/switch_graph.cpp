#include "sim/manager/routing/switch_graph.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <tuple>

#include "sim/topology/tiers.hpp"

namespace ibtwin::manager {

using fabric::PortId;

SwitchGraph::SwitchGraph(const fabric::Fabric& fabric, const Discovered& cabled,
                         const Discovered& found)
    : nodes_(cabled.switches), ranks_(nodes_.size(), no_rank) {
  std::vector<unsigned> host_ports;
  for (const NodeId id : nodes_) {
    host_ports.push_back(add_edges(fabric, id, std::ranges::binary_search(found.switches, id)));
    host_ports_ += host_ports.back();
  }
  find_tiers(host_ports);
  if (found.switches.empty()) return;

  // A fault near the root moves the most routes, and users mostly break the first few switches.
  root_ = index_of(found.switches.front());
  for (const NodeId id : found.switches) {
    if (const std::uint32_t index = index_of(id); tiers_[index] <= tiers_[root_]) root_ = index;
  }
  rank_switches();
  direct_links();
}

unsigned SwitchGraph::add_edges(const fabric::Fabric& fabric, NodeId id, bool is_reached) {
  struct Cable {
    unsigned parallels_before = 0;
    Edge edge;
  };
  std::vector<Cable> cables;
  unsigned host_ports = 0;
  for (unsigned number = 1; number <= fabric[id].port_count; ++number) {
    const fabric::Port& port = fabric[fabric[id].port(port_number(number))];
    if (port.peer == PortId::none || fabric[port.peer].node == id) continue;
    if (const fabric::Node& far = fabric.node_of(port.peer); !far.is_switch()) {
      host_ports += far.is_aggregation_node ? 0 : 1;
      continue;
    }
    const Edge edge{.neighbour = index_of(fabric[port.peer].node),
                    .exit = port.number,
                    .direction = is_reached && is_up(port) ? Direction::either : Direction::dead};
    const auto is_parallel = [&](const Cable& each) {
      return each.edge.neighbour == edge.neighbour;
    };
    cables.push_back({static_cast<unsigned>(std::ranges::count_if(cables, is_parallel)), edge});
  }
  std::ranges::sort(cables, {}, [](const Cable& cable) {
    return std::pair(cable.parallels_before, cable.edge.neighbour);
  });
  for (const Cable& cable : cables) edges_.push_back(cable.edge);
  first_edges_.push_back(static_cast<std::uint32_t>(edges_.size()));
  return host_ports;
}

void SwitchGraph::find_tiers(const std::vector<unsigned>& host_ports) {
  topology::Neighbours neighbours(size());
  for (std::uint32_t index = 0; index < size(); ++index) {
    std::vector<std::size_t>& own = neighbours[index];
    for (const Edge& edge : edges(index)) {
      if (own.empty() || edge.neighbour > own.back()) own.push_back(edge.neighbour);
    }
  }
  tiers_ = topology::find_tiers(neighbours, host_ports);
  is_tree_ = !tiers_.empty();
  tiers_.resize(size());

  shares_.assign(size(), 1);
  std::vector<std::uint32_t> by_tier(size());
  std::iota(by_tier.begin(), by_tier.end(), 0);
  std::ranges::stable_sort(by_tier, {}, [&](std::uint32_t index) { return tiers_[index]; });
  for (const std::uint32_t index : by_tier) {
    std::vector<std::size_t>& parents = neighbours[index];
    std::erase_if(parents, [&](std::size_t other) { return tiers_[other] <= tiers_[index]; });
    const auto share = std::min<std::size_t>(shares_[index] * parents.size(), UINT16_MAX);
    for (const std::size_t parent : parents) {
      shares_[parent] = std::max(shares_[parent], static_cast<std::uint32_t>(share));
    }
  }
}

/// Always goes on with a neighbour of the highest tier, and takes all switches above it at once. So
/// a spine comes before all its leaves but one, even if the root has no link to it, and no route
/// from leaf to leaf through it goes down and then up.
void SwitchGraph::rank_switches() {
  ranked_.clear();
  std::ranges::fill(ranks_, no_rank);
  std::vector<std::deque<std::uint32_t>> waiting_by_tier(std::ranges::max(tiers_) + 1);
  const auto take = [&](std::uint32_t index) {
    ranks_[index] = static_cast<std::uint32_t>(ranked_.size());
    ranked_.push_back(index);
  };
  const auto has_any = [](const auto& waiting) { return !waiting.empty(); };

  take(root_);
  for (std::size_t done = 0; done < ranked_.size(); ++done) {
    const std::uint32_t at = ranked_[done];
    for (const Edge& edge : edges(at)) {
      if (edge.direction == Direction::dead || ranks_[edge.neighbour] != no_rank) continue;
      if (tiers_[edge.neighbour] > tiers_[at]) {
        take(edge.neighbour);
      } else {
        waiting_by_tier[tiers_[edge.neighbour]].push_back(edge.neighbour);
      }
    }
    while (done + 1 == ranked_.size()) {
      const auto highest = std::find_if(waiting_by_tier.rbegin(), waiting_by_tier.rend(), has_any);
      if (highest == waiting_by_tier.rend()) break;
      if (ranks_[highest->front()] == no_rank) take(highest->front());
      highest->pop_front();
    }
  }
}

void SwitchGraph::direct_links() {
  if (!is_tree_) return;
  for (const std::uint32_t index : ranked_) {
    for (Edge& edge : writable_edges(index)) {
      if (edge.direction == Direction::dead) continue;
      edge.direction = ranks_[edge.neighbour] < ranks_[index] ? Direction::up : Direction::down;
    }
  }
}

bool SwitchGraph::update_links(const fabric::Fabric& fabric, std::span<const PortId> links) {
  for (const PortId link : links) {
    for (const PortId end : {link, fabric[link].peer}) {
      for (Edge& edge : writable_edges(index_of(fabric[end].node))) {
        if (edge.exit != fabric[end].number) continue;
        edge.direction = is_up(fabric[end]) ? Direction::either : Direction::dead;
      }
    }
  }
  const std::size_t reached = ranked_.size();
  rank_switches();
  direct_links();
  return ranked_.size() == reached;
}

bool SwitchGraph::has_cables_of(const SwitchGraph& other) const {
  const auto ends = [](const Edge& edge) { return std::pair(edge.neighbour, edge.exit); };
  return std::tie(nodes_, first_edges_, host_ports_, tiers_) ==
             std::tie(other.nodes_, other.first_edges_, other.host_ports_, other.tiers_) &&
         std::ranges::equal(edges_, other.edges_, {}, ends, ends);
}

std::uint32_t SwitchGraph::index_of(NodeId node) const {
  const auto place = std::ranges::lower_bound(nodes_, node);
  const bool is_listed = place != nodes_.end() && *place == node;
  return is_listed ? static_cast<std::uint32_t>(place - nodes_.begin()) : size();
}

}  // namespace ibtwin::manager
