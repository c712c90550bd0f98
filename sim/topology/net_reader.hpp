// Reads ibnetdiscover dumps and ibsim net files.
#pragma once

#include <string_view>

#include "ibtwin/topology/topology.hpp"

namespace ibtwin::topology {

/// Throws Error as "FILE_NAME:LINE: cause".
Topology read_net_file(std::string_view text, std::string_view file_name);

}  // namespace ibtwin::topology
