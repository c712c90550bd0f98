#include "sim/topology/subnets.hpp"

#include <fmt/format.h>

namespace ibtwin::topology {

std::vector<std::vector<End>> subnets(const Topology& topology) {
  std::vector<End> ends;
  std::vector<std::size_t> first_end;
  for (const NodeId id : topology.nodes()) {
    const Node& node = topology.node(id);
    first_end.push_back(ends.size());
    for (unsigned number = 0; number <= (node.is_switch() ? 0 : node.port_count()); ++number) {
      ends.push_back({id, port_number(number)});
    }
  }
  first_end.push_back(ends.size());
  // A switch has one entry for all its ports.
  const auto vertex = [&](End end) {
    return std::min(first_end[raw(end.node)] + raw(end.port), first_end[raw(end.node) + 1] - 1);
  };

  // This runs at every start. It walks the cables itself, since building a Boost graph of the end
  // ports would take longer than the walk.
  constexpr std::size_t unseen = SIZE_MAX;
  std::vector<std::size_t> component(ends.size(), unseen);
  std::vector<std::vector<End>> found;
  for (const End start : ends) {
    if (component[vertex(start)] != unseen) continue;
    component[vertex(start)] = found.size();
    for (std::vector<End> pending{start}; !pending.empty();) {
      const End at = pending.back();
      pending.pop_back();
      const Node& node = topology.node(at.node);
      const unsigned last = node.is_switch() ? node.port_count() : raw(at.port);
      for (unsigned number = node.is_switch() ? 1 : last; number <= last; ++number) {
        const auto peer = topology.peer({at.node, port_number(number)});
        if (!peer || component[vertex(*peer)] != unseen) continue;
        component[vertex(*peer)] = found.size();
        pending.push_back(*peer);
      }
    }
    found.emplace_back();
  }
  for (const End end : ends) {
    // A port with a loopback plug is no subnet.
    if (topology.node(end.node).is_switch() || topology.peer(end).value_or(end) != end) {
      found[component[vertex(end)]].push_back(end);
    }
  }
  std::erase_if(found, [](const auto& subnet) { return subnet.empty(); });
  return found;
}

void check_lids_suffice(const Topology& topology) {
  constexpr std::size_t lids = raw(Lid::first_multicast) - 1;
  std::size_t end_ports = 0;
  for (const NodeId id : topology.nodes())
    end_ports += topology.node(id).is_switch() ? 1 : topology.node(id).port_count();
  if (end_ports <= lids) return;
  for (const std::vector<End>& subnet : subnets(topology)) {
    if (subnet.size() <= lids) continue;
    throw Error(fmt::format(
        "the subnet of \"{}\" has {} end ports, and its {} unicast LIDs leave {} of them without "
        "one; make it smaller, or use --sm none",
        topology.node(subnet[0].node).description, subnet.size(), lids, subnet.size() - lids));
  }
}

}  // namespace ibtwin::topology
