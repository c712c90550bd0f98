// Writes a topology in the format of ibnetdiscover.
#pragma once

#include <string>
#include <string_view>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

/// As in a real dump, a node's id is made from its GUID, and a link shows the rate it runs at.
std::string write_dump(const Topology& topology);

// The parts that a net file shares with a dump.

/// The comment that names the origin, if there is one.
std::string origin_line(const Topology& topology);
/// A blank line, the node's settings and its own line.
std::string node_lines(const Node& node, std::string_view id);
/// With blanks for control characters, as the tools show a description.
std::string on_one_line(std::string_view text);

}  // namespace ibtwin::topology
