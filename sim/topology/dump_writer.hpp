// Writes a topology in the format of ibnetdiscover.
#pragma once

#include <string>

#include "ibtwin/topology/topology.hpp"

namespace ibtwin::topology {

/// As in a real dump, a node's id is made from its GUID, and a link shows the rate it runs at.
std::string write_dump(const Topology& topology);

}  // namespace ibtwin::topology
