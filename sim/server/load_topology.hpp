// What a TOPOLOGY argument names.
#pragma once

#include <string>

#include "ibtwin/topology/built_in.hpp"
#include "ibtwin/topology/topology.hpp"

namespace ibtwin::server {

struct Source {
  /// A file if there is one, else a built-in fabric.
  std::string name{topology::default_built_in};
};

/// Throws Error with the place and the cause.
topology::Topology load_topology(const Source& source);

}  // namespace ibtwin::server
