#include "sim/manager/sm/discovery.hpp"

#include <algorithm>
#include <unordered_set>

namespace ibtwin::manager {

using fabric::PortId;

namespace {

/// Visits the near end of each link that leaves an end port, or its switch.
template <class Visit>
void for_each_link(const fabric::Fabric& fabric, PortId end_port, Links links, Visit visit) {
  const auto offer = [&](PortId id) {
    if (links == Links::up ? is_up(fabric[id]) : fabric[id].peer != PortId::none) visit(id);
  };
  const fabric::Node& node = fabric.node_of(end_port);
  if (!node.is_switch()) return offer(end_port);
  for (unsigned number = 1; number <= node.port_count; ++number) {
    offer(node.port(port_number(number)));
  }
}

}  // namespace

Discovered discover(const fabric::Fabric& fabric, PortId start, Links links) {
  Discovered found;
  if (links == Links::up && fabric[start].state() == wire::PortState::down) return found;

  std::unordered_set<PortId> seen{start};
  found.end_ports.push_back(start);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t done = 0; done < found.end_ports.size(); ++done) {
    for_each_link(fabric, found.end_ports[done], links, [&](PortId id) {
      const PortId next = fabric.end_port(fabric[id].peer);
      if (seen.insert(next).second) found.end_ports.push_back(next);
    });
  }
  std::ranges::sort(found.end_ports);
  for (const PortId at : found.end_ports) {
    if (fabric.node_of(at).is_switch()) found.switches.push_back(fabric[at].node);
    for_each_link(fabric, at, links, [&](PortId id) { found.linked_ports.push_back(id); });
  }
  return found;
}

}  // namespace ibtwin::manager
