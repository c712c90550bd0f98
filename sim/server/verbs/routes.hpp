// Routes between the ports that a verb's "from" and "to" name.
#pragma once

#include "ibtwin/fabric/route.hpp"
#include "ibtwin/server/verbs/verb.hpp"

namespace ibtwin::server {

std::pair<fabric::PortId, fabric::PortId> named_ends(Control& control, const Arguments& arguments);

/// Why the route fails, naming the place.
std::string explain_route(Control& control, const fabric::Route& route);

}  // namespace ibtwin::server
