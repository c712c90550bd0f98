// The files of ports/N/counters. As in Linux, reading one asks the port's performance agent.
#pragma once

#include <string>

#include "sim/fabric/fabric.hpp"

namespace ibtwin::host {

std::string read_counter(fabric::Fabric& fabric, fabric::PortId port,
                         const wire::CounterNames& file);

}  // namespace ibtwin::host
