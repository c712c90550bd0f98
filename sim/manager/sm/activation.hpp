// The settings of ports and switches other than LIDs and routes. They are OpenSM's defaults.
#pragma once

#include "sim/manager/sm/discovery.hpp"

namespace ibtwin::manager {

/// An exponent of 4.096 us: about a second. It is the subnet's timeout, and a packet's lifetime.
inline constexpr unsigned subnet_timeout = 18;

/// Tells every end port where its SM is, and brings the links that are not Active there. Active
/// links keep their settings, and a port without a LID stays as it is.
void activate(fabric::Fabric& fabric, const Discovered& found, fabric::PortId sm);

/// Whether activate() has nothing left to do for any link, and every end port has a LID.
bool is_active(const fabric::Fabric& fabric, const Discovered& found);

}  // namespace ibtwin::manager
