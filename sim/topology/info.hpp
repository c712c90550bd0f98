// What `ibtwin topo info` and `ibtwin topo list` print.
#pragma once

#include <string>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

std::string info_as_text(const topology::Topology& topology);
std::string info_as_json(const topology::Topology& topology);
/// The built-in fabrics, and the generators with their parameters.
std::string list_topologies();

}  // namespace ibtwin::topology
