#include "ibtwin/topology/subnets.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/connected_components.hpp>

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
  const auto vertex = [&](End end) {
    return first_end[raw(end.node)] + (topology.node(end.node).is_switch() ? 0 : raw(end.port));
  };
  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> graph(ends.size());
  for (const Link& link : topology.links())
    boost::add_edge(vertex(link.one), vertex(link.other), graph);

  std::vector<std::size_t> component(ends.size());
  std::vector<std::vector<End>> found(boost::connected_components(graph, component.data()));
  for (const End end : ends) {
    if (topology.node(end.node).is_switch() || topology.peer(end)) {
      found[component[vertex(end)]].push_back(end);
    }
  }
  std::erase_if(found, [](const auto& subnet) { return subnet.empty(); });
  return found;
}

}  // namespace ibtwin::topology
