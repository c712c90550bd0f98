// What the OpenSMs that a fabric has started make of their site's files.
#pragma once

#include "sim/control/command.hpp"
#include "sim/inspect/findings.hpp"

namespace ibtwin::control {

/// Mistakes in their partitions, QoS and configuration files.
std::vector<inspect::UmadFinding> site_file_findings(const Simulation& simulation,
                                                     SubnetManagers& managers);
/// Those, and then the mistakes of programs.
std::vector<inspect::UmadFinding> all_findings(Simulation& simulation, SubnetManagers& managers);

/// By P_Key, without the membership bit.
std::map<unsigned, std::string> partition_names(SubnetManagers& managers);

/// Says so if an OpenSM is too old for the links of this fabric.
std::vector<std::string> rate_warnings(const Simulation& simulation, SubnetManagers& managers);

}  // namespace ibtwin::control
