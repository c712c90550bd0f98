#include "sim/manager/routing/switch_graph.hpp"

#include <algorithm>
#include <tuple>

namespace ibtwin::manager {

SwitchGraph::SwitchGraph(const fabric::Fabric& fabric, const Discovered& found, Links links) {
  for (const NodeId id : found.switches) {
    first_slots_.push_back(first_slots_.back() + fabric[id].port_count + 1);
  }
  edges_.reserve(slot_count());
  for (const NodeId id : found.switches) {
    const fabric::Node& node = fabric[id];
    for (unsigned number = 1; number <= node.port_count; ++number) {
      const fabric::Port& port = fabric[node.port(port_number(number))];
      if (links == Links::up ? !is_up(port) : port.peer == fabric::PortId::none) continue;
      const fabric::Port& peer = fabric[port.peer];
      const auto place = std::ranges::lower_bound(found.switches, peer.node);
      if (place == found.switches.end() || *place != peer.node || peer.node == id) continue;
      const auto neighbour = static_cast<std::uint32_t>(place - found.switches.begin());
      edges_.push_back({neighbour, slot(neighbour, peer.number), port.number});
    }
    const auto own = std::span(edges_).subspan(first_edges_.back());
    std::ranges::sort(own, {}, [](Edge edge) { return std::pair(edge.neighbour, edge.exit); });
    for (std::size_t at = 1; at < own.size(); ++at) {
      if (own[at].neighbour == own[at - 1].neighbour) own[at].parallel = own[at - 1].parallel + 1;
    }
    std::ranges::sort(own, {}, [](Edge edge) { return std::pair(edge.parallel, edge.neighbour); });
    first_edges_.push_back(edges_.size());
  }
}

}  // namespace ibtwin::manager
