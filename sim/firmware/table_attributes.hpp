// The SMA's tables, which the attribute modifier addresses a block at a time.
#pragma once

#include "sim/firmware/request.hpp"

namespace ibtwin::firmware {

wire::Status guid_info(SmpRequest& request);
wire::Status p_key_table(SmpRequest& request);
wire::Status sl_to_vl_table(SmpRequest& request);
wire::Status vl_arbitration_table(SmpRequest& request);
wire::Status linear_forwarding_table(SmpRequest& request);
wire::Status multicast_forwarding_table(SmpRequest& request);

}  // namespace ibtwin::firmware
