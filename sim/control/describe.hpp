// The results that several commands share.
#pragma once

#include "sim/control/command.hpp"

namespace ibtwin::control {

Json describe_port(const Simulation& simulation, fabric::PortId id);
/// With its ports.
Json describe_whole_node(const Simulation& simulation, NodeId id);
Json list_faults(const Simulation& simulation);
Json list_findings(Simulation& simulation, SubnetManagers& managers);

}  // namespace ibtwin::control
