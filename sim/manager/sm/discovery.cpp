#include "sim/manager/sm/discovery.hpp"

#include <algorithm>
#include <unordered_set>

namespace ibtwin::manager {

using fabric::PortId;

Discovered discover(const fabric::Fabric& fabric, PortId start, Links links) {
  Discovered found;
  if (links == Links::up && fabric[start].state() == wire::PortState::down) return found;

  std::unordered_set<PortId> seen{start};
  found.end_ports.push_back(start);
  const auto follow = [&](PortId id) {
    const fabric::Port& port = fabric[id];
    if (links == Links::up ? !is_up(port) : port.peer == PortId::none) return;
    found.linked_ports.push_back(id);
    const PortId next = fabric.end_port(port.peer);
    if (seen.insert(next).second) found.end_ports.push_back(next);
  };
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t done = 0; done < found.end_ports.size(); ++done) {
    const PortId at = found.end_ports[done];
    const fabric::Node& node = fabric.node_of(at);
    if (!node.is_switch()) {
      follow(at);
      continue;
    }
    found.switches.push_back(fabric[at].node);
    for (unsigned number = 1; number <= node.port_count; ++number) {
      follow(node.port(port_number(number)));
    }
  }
  std::ranges::sort(found.end_ports);
  std::ranges::sort(found.switches);
  std::ranges::sort(found.linked_ports);
  return found;
}

}  // namespace ibtwin::manager
