// Reads a file of any format that ibtwin knows, as it was saved. All throw "FILE:LINE: cause".
#pragma once

#include "sim/topology/formats/reading.hpp"

namespace ibtwin::topology {

/// One of the line-based formats. readers.cpp lists them.
struct Reader {
  /// Whether a line shows that its file is of this format.
  using Recognise = bool(std::string_view line);
  /// Takes decoded text.
  using Read = Topology(std::string_view text, std::string_view file_name, const ReadOptions&);

  std::string_view name;
  Recognise* recognises;
  Read* read;
};

const Reader& reader_named(std::string_view name);

/// The content decides the format, never the name.
Topology read_topology(File file, const ReadOptions& options = {});

/// Replaces descriptions by the names of an infiniband-diags node name map.
void read_node_name_map(Topology& topology, File file, const ReadOptions& options = {});

/// Adds unicast forwarding tables to the presets, and gives ports the LIDs that the tables name.
/// Reads dump_fts, ibroute, opensm-lfts.dump and .fdbs files. Changes nothing if it throws.
void read_tables(Topology& topology, File file, const ReadOptions& options = {});

}  // namespace ibtwin::topology
