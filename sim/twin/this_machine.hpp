// Looks at the real /sys.
#pragma once

#include "sim/host/machine.hpp"

namespace ibtwin::twin {

host::Machine this_machine();

}  // namespace ibtwin::twin
