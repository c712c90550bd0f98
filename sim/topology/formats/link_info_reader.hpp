// Reads the output of iblinkinfo, with or without -l.
#pragma once

#include <string_view>

#include "sim/topology/formats/reading.hpp"

namespace ibtwin::topology {

/// Whether a line shows that its file is of this format.
bool is_link_info_line(std::string_view line);

/// Takes decoded text. Throws Error as "FILE_NAME:LINE: cause".
Topology read_link_info(std::string_view text, std::string_view file_name,
                        const ReadOptions& options = {});

}  // namespace ibtwin::topology
