// Reads ibnetdiscover dumps and ibsim net files.
#pragma once

#include <string_view>

#include "sim/topology/formats/reading.hpp"

namespace ibtwin::topology {

inline constexpr std::size_t max_include_depth = 32;
inline constexpr std::size_t max_includes = 100'000;

/// Whether it is a node's line, as in `Switch 8 "id"`, or an `include`.
bool is_net_file_line(std::string_view line);

/// Takes decoded text; read_topology takes a file as it was saved. Throws Error as
/// "FILE_NAME:LINE: cause".
Topology read_net_file(std::string_view text, std::string_view file_name,
                       const ReadOptions& options = {});

}  // namespace ibtwin::topology
