// Gives a new fabric the settings, counters and tables that its files state.
#pragma once

#include <string>
#include <vector>

#include "sim/fabric/fabric.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::fabric {

/// For a fabric just made from this topology. What a file states wins over the device model. Ports
/// keep their states, and the `do` commands are the console's to run. Throws Error if a name is
/// unknown or a value impossible.
void apply_presets(Fabric& fabric, const topology::Topology& topology);

/// A sentence for each kind of setting that apply_presets passes over or lowers.
std::vector<std::string> ignored_presets(const topology::Topology& topology);

bool has_preset_tables(const topology::Topology& topology);

}  // namespace ibtwin::fabric
