#include "sim/topology/summary.hpp"

#include <set>

#include "sim/topology/device_model.hpp"
#include "sim/topology/hosts.hpp"
#include "sim/topology/subnets.hpp"

namespace ibtwin::topology {
namespace {

bool is_single_homed(const Topology& topology, const Host& host) {
  std::set<NodeId> peers;
  for (const Device& device : host.devices) {
    for (unsigned number = 1; number <= topology.node(device.node).port_count(); ++number) {
      if (const auto peer = topology.peer({device.node, port_number(number)}))
        peers.insert(peer->node);
    }
  }
  return peers.size() == 1;
}

}  // namespace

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
        if (!is_aggregation_node(topology.node(id))) machines.insert(hosts.host_of(id));
        break;
    }
  }
  summary.hosts = machines.size();
  for (const HostId host : machines) {
    if (is_single_homed(topology, hosts[host])) ++summary.single_homed_hosts;
  }
  if (hosts.size() > 0) summary.default_host = hosts[hosts.host_of(hosts.default_node())].name;
  summary.diameter = diameter(topology);
  summary.weak_points = weak_points(topology);

  summary.subnets = subnets(topology).size();
  for (const Link& link : topology.links()) {
    ++summary.links;
    ++summary.links_by_rate[name(topology.rate(link))];
  }
  return summary;
}

}  // namespace ibtwin::topology
