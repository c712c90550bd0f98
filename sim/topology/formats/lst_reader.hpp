// Reads the .lst files of OpenSM and ibdiagnet.
#pragma once

#include <string_view>

#include "sim/topology/formats/reading.hpp"

namespace ibtwin::topology {

/// Whether a line shows that its file is of this format.
bool is_lst_line(std::string_view line);

/// Takes decoded text. Throws Error as "FILE_NAME:LINE: cause".
Topology read_lst(std::string_view text, std::string_view file_name,
                  const ReadOptions& options = {});

}  // namespace ibtwin::topology
