// The SMA's attributes that describe a whole node.
#pragma once

#include "sim/firmware/request.hpp"

namespace ibtwin::firmware {

/// Empty for any other attribute.
std::optional<wire::Status> answer_node_attribute(SmpRequest& request);

}  // namespace ibtwin::firmware
