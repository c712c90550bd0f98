// The levels of a fabric that is shaped like a tree.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

/// For each switch, the others that it is cabled to, each once and in rising order.
using Neighbours = std::vector<std::vector<std::size_t>>;

/// Each switch's tier, with the leaves at 0, from how many adapters each has. Empty if the
/// switches form no tree: many leaves are cabled to each other, or there are too many tiers.
std::vector<unsigned> find_tiers(const Neighbours& neighbours,
                                 const std::vector<unsigned>& adapters);

/// The same for a topology, by NodeId. Only switches have a tier, and none has if they form no
/// tree.
std::vector<std::optional<unsigned>> tiers_of(const Topology& topology);

/// A node's cables in the order of its ports, each with that port as `one`. The link to an
/// aggregation node is no cable.
std::vector<Link> cables_of(const Topology& topology, NodeId node);

}  // namespace ibtwin::topology
