// Reading the parts of older snapshots that have changed since.
#pragma once

#include "sim/arguments/arguments.hpp"
#include "sim/inspect/names.hpp"

namespace ibtwin::simulation {

/// Version 1 gave some ports and nodes by their place among all of the fabric's. Throws Error.
Json upgrade_faults_of_version_1(Json faults, const inspect::Names& names);

}  // namespace ibtwin::simulation
