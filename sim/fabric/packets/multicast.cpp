#include "sim/fabric/packets/multicast.hpp"

#include <unordered_set>

#include "sim/fabric/packets/hop.hpp"

namespace ibtwin::fabric {
namespace {

namespace switch_info = wire::switch_info;

bool is_in_table(const Node& node, Lid lid) {
  const Lid top = node.switch_info.get(switch_info::multicast_top);
  const unsigned group = raw(lid) - raw(Lid::first_multicast);
  return group < node.model->multicast_entries && (top == Lid::none || lid <= top);
}

std::vector<PortNumber> member_ports(const Node& node, Lid lid) {
  std::vector<PortNumber> ports;
  if (!is_in_table(node, lid)) return ports;
  const unsigned group = raw(lid) - raw(Lid::first_multicast);
  for (unsigned number = 0; number <= node.port_count; ++number) {
    const unsigned mask =
        node.multicast_table[node.multicast_index(group, number / ports_per_mask)];
    if ((mask >> (number % ports_per_mask) & 1U) != 0) ports.push_back(port_number(number));
  }
  return ports;
}

/// For a group that the table lacks, SwitchInfo may name a port.
PortNumber default_port(const Node& node, PortNumber entry) {
  const PortNumber primary = node.switch_info.get(switch_info::default_multicast_primary);
  return entry == primary ? node.switch_info.get(switch_info::default_multicast_not_primary)
                          : primary;
}

}  // namespace

std::vector<PortId> multicast_exits(const Fabric& fabric, PortId entry, Lid lid) {
  const Node& node = fabric.node_of(entry);
  const PortNumber came_by = fabric[entry].number;
  std::vector<PortNumber> members = member_ports(node, lid);
  if (members.empty()) members.push_back(default_port(node, came_by));
  std::vector<PortId> exits;
  for (const PortNumber exit : members) {
    if (exit != came_by && exit != PortNumber::management && node.has_port(exit))
      exits.push_back(node.port(exit));
  }
  return exits;
}

void replicate(Fabric& fabric, PortId entry, const Packet& packet) {
  const Envelope& envelope = packet.envelope;
  if (envelope.on_vl15()) return;
  std::vector<PortId> pending{entry};
  // Tables with a loop would make copies for ever; here each port takes one.
  std::unordered_set<PortId> reached{entry};
  while (!pending.empty()) {
    const PortId at = pending.back();
    pending.pop_back();
    for (const PortId exit : multicast_exits(fabric, at, envelope.destination)) {
      const PortId next = cross_link(fabric, fabric[at].number, exit, packet);
      if (next != PortId::none && fabric.node_of(next).is_switch() && reached.insert(next).second) {
        pending.push_back(next);
      }
    }
  }
}

}  // namespace ibtwin::fabric
