// Routes between the ports that a command's "from" and "to" name.
#pragma once

#include "sim/control/command.hpp"
#include "sim/fabric/route.hpp"

namespace ibtwin::control {

std::pair<fabric::PortId, fabric::PortId> named_ends(Control& control, const Arguments& arguments);

/// Why the route fails, naming the place.
std::string explain_route(Control& control, const fabric::Route& route);

}  // namespace ibtwin::control
