#include "sim/topology/subnets.hpp"

#include <fmt/format.h>

#include <boost/pending/disjoint_sets.hpp>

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

  boost::disjoint_sets_with_storage<> parts(ends.size());
  for (const Link& link : topology.links()) parts.union_set(vertex(link.one), vertex(link.other));

  std::vector<std::vector<End>> found;
  std::vector<std::optional<std::size_t>> subnet_of_part(ends.size());
  for (const End end : ends) {
    // A port with a loopback plug is no subnet.
    if (topology.peer(end).value_or(end) == end && !topology.node(end.node).is_switch()) continue;
    std::optional<std::size_t>& subnet = subnet_of_part[parts.find_set(vertex(end))];
    if (!subnet) {
      subnet = found.size();
      found.emplace_back();
    }
    found[*subnet].push_back(end);
  }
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
