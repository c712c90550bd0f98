// How the forwarding tables spread traffic over the cables.
#pragma once

#include <vector>

#include "sim/fabric/fabric.hpp"

namespace ibtwin::inspect {

/// For each PortId of a switch, how many routes leave by it: one from every active port of a host
/// on a switch to the base LID of every other, on SL 0. The work grows as switches times adapters.
std::vector<std::uint64_t> routes_by_exit(const fabric::Fabric& fabric);

}  // namespace ibtwin::inspect
