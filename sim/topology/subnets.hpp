// The parts of a topology that one subnet manager each can reach.
#pragma once

#include <vector>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

/// The end ports of each subnet, in the order of their nodes: cabled ports of adapters and routers,
/// and port 0 of switches. Adapters and routers do not join subnets.
std::vector<std::vector<End>> subnets(const Topology& topology);

/// Throws Error if a subnet has more end ports than there are unicast LIDs. It is far cheaper to
/// find that out here than from a subnet manager.
void check_lids_suffice(const Topology& topology);

}  // namespace ibtwin::topology
