// Reads ibdiagnet's db_csv, with its port settings and counters.
#pragma once

#include <string_view>

#include "sim/topology/formats/reading.hpp"

namespace ibtwin::topology {

/// Whether a line shows that its file is of this format.
bool is_db_csv_line(std::string_view line);

/// Takes decoded text. Throws Error as "FILE_NAME:LINE: cause".
Topology read_db_csv(std::string_view text, std::string_view file_name,
                     const ReadOptions& options = {});

}  // namespace ibtwin::topology
