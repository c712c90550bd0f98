// The state in which nodes and ports start, before any link has trained.
#pragma once

#include "sim/fabric/node.hpp"
#include "sim/fabric/port.hpp"

namespace ibtwin::fabric {

Node initial_node(const topology::Node& described);

/// What the node's best cabled ports can do. Its uncabled ports claim the same.
Rates best_rates(const topology::Topology& topology, NodeId id);

Port initial_port(const topology::Topology& topology, topology::End end, Rates node_rates);

/// What an end port's PortInfo has as its LID before any SM has set it.
Lid unconfigured_lid(const topology::Topology& topology, topology::End end);

}  // namespace ibtwin::fabric
