// What a TOPOLOGY argument names.
#pragma once

#include <string>

#include "ibtwin/topology/topology.hpp"

namespace ibtwin::server {

/// A file if there is one, else a built-in fabric. Throws Error with the place and the cause.
topology::Topology load_topology(const std::string& name);

}  // namespace ibtwin::server
