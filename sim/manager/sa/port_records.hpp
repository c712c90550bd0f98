// The records that show nodes, ports and links as they are at this moment.
#pragma once

#include "sim/manager/sa/query.hpp"

namespace ibtwin::manager {

Status find_nodes(Query& query);
Status find_port_infos(Query& query);
Status find_switch_infos(Query& query);
Status find_links(Query& query);
Status find_sm_infos(Query& query);

/// An adapter's port stands for itself, and a switch's port 0 for all of the switch's ports.
inline std::span<const fabric::Port> ports_behind(const fabric::Fabric& fabric,
                                                  fabric::PortId end_port) {
  const fabric::Node& node = fabric.node_of(end_port);
  return {&fabric[end_port], node.is_switch() ? node.port_count + 1 : 1};
}

}  // namespace ibtwin::manager
