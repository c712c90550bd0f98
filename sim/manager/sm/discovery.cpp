#include "sim/manager/sm/discovery.hpp"

#include <algorithm>
#include <unordered_set>

namespace ibtwin::manager {

using fabric::PortId;

Reach discover(const fabric::Fabric& fabric, PortId start, Links links) {
  Reach reach;
  if (links == Links::up && fabric[start].state() == wire::PortState::down) return reach;

  std::unordered_set<PortId> seen{start};
  reach.end_ports.push_back(start);
  const auto follow = [&](PortId id) {
    const fabric::Port& port = fabric[id];
    if (links == Links::up ? !is_up(port) : port.peer == PortId::none) return;
    reach.linked_ports.push_back(id);
    const PortId next = fabric.end_port(port.peer);
    if (seen.insert(next).second) reach.end_ports.push_back(next);
  };
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t done = 0; done < reach.end_ports.size(); ++done) {
    const PortId at = reach.end_ports[done];
    const fabric::Node& node = fabric.node_of(at);
    if (!node.is_switch()) {
      follow(at);
      continue;
    }
    reach.switches.push_back(fabric[at].node);
    for (unsigned number = 1; number <= node.port_count; ++number) {
      follow(node.port(port_number(number)));
    }
  }
  std::ranges::sort(reach.end_ports);
  std::ranges::sort(reach.switches);
  std::ranges::sort(reach.linked_ports);
  return reach;
}

}  // namespace ibtwin::manager
