// The SMA's attributes that describe a whole node.
#pragma once

#include "sim/firmware/request.hpp"

namespace ibtwin::firmware {

wire::Status node_description(SmpRequest& request);
wire::Status node_info(SmpRequest& request);
wire::Status switch_info(SmpRequest& request);
wire::Status led_info(SmpRequest& request);

}  // namespace ibtwin::firmware
