// Reads a file of any format that ibtwin knows, as it was saved. All throw "FILE:LINE: cause".
#pragma once

#include "sim/topology/formats/reading.hpp"

namespace ibtwin::topology {

/// The content decides the format, never the name.
Topology read_topology(File file, const ReadOptions& options = {});

/// Replaces descriptions by the names of an infiniband-diags node name map.
void read_node_name_map(Topology& topology, File file, const ReadOptions& options = {});

/// Adds unicast forwarding tables to the presets, and gives ports the LIDs that the tables name.
/// Reads dump_fts, ibroute, opensm-lfts.dump and .fdbs files. Changes nothing if it throws.
void read_tables(Topology& topology, File file, const ReadOptions& options = {});

}  // namespace ibtwin::topology
