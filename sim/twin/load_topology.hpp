// What a TOPOLOGY argument names.
#pragma once

#include <string>

#include "sim/topology/generators/built_in.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::twin {

struct Source {
  /// A file if there is one, else a built-in fabric, else a generator as "NAME:a=1,b=2".
  std::string name{topology::default_built_in};
  /// Files, or empty.
  std::string node_name_map;
  std::string tables;
  /// Load the consistent part of an incomplete file.
  bool partial = false;
};

/// Says on standard error what it left out or assumed. What the files carry besides nodes and
/// cables is in the topology's presets. Throws Error with the place and the cause.
topology::Topology load_topology(const Source& source);

}  // namespace ibtwin::twin
