// The files of ports/N/counters and ports/N/hw_counters.
#pragma once

#include "sim/host/sysfs/directory.hpp"

namespace ibtwin::host {

void add_counters(const Directory& port, Kernel& kernel, const DevicePort& place);

}  // namespace ibtwin::host
