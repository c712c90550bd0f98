// ibtwin's own format, the only one that holds all of a topology and its presets.
#pragma once

#include <string>
#include <string_view>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

inline constexpr std::string_view json_format_name = "ibtwin-topology";
/// Version 2 added "cable_limit", "firmware", "device_name", "numa_node" and "virtual_functions".
/// A topology without them is written as version 1.
inline constexpr unsigned json_version = 2;

/// Of one entry of an array, such as a node. Its tree takes up to 16 times as much.
inline constexpr std::size_t max_json_part = std::size_t{8} << 20U;

/// The presets' `state`, if there is one, must be JSON. It becomes the value of "state" as it is.
std::string to_json(const Topology& topology);
/// The same text up to where "state" would follow, for the writer of snapshots to go on from.
std::string json_before_state(const Topology& topology);
/// Keeps the text of "state" in the presets, unread. Throws Error as "FILE_NAME:LINE: cause".
Topology from_json(std::string_view text, std::string_view file_name, std::size_t first_line = 1);

}  // namespace ibtwin::topology
