// The agent of Mellanox's vendor class 0x0a.
#pragma once

#include "sim/fabric/fabric.hpp"

namespace ibtwin::firmware {

/// Takes a Get or Set, and leaves the response's attribute in its place.
wire::Status process_vendor(fabric::Fabric& fabric, fabric::Arrival& arrival);

}  // namespace ibtwin::firmware
