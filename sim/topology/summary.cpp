#include "ibtwin/topology/summary.hpp"

#include <set>

#include "ibtwin/topology/hosts.hpp"
#include "ibtwin/topology/subnets.hpp"

namespace ibtwin::topology {

Summary summarize(const Topology& topology) {
  Summary summary;
  const Hosts hosts(topology);
  std::set<HostId> machines;
  for (const NodeId id : topology.nodes()) {
    switch (topology.node(id).type) {
      case NodeType::switch_node: ++summary.switches; break;
      case NodeType::router: ++summary.routers; break;
      case NodeType::adapter:
        ++summary.hcas;
        machines.insert(hosts.host_of(id));
        break;
    }
  }
  summary.hosts = machines.size();
  summary.default_host = hosts[hosts.host_of(hosts.default_node())].name;

  summary.subnets = subnets(topology).size();
  for (const Link& link : topology.links()) {
    ++summary.links;
    ++summary.links_by_rate[name(topology.rate(link))];
  }
  return summary;
}

}  // namespace ibtwin::topology
