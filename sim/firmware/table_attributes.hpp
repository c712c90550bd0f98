// The SMA's tables, which the attribute modifier addresses a block at a time.
#pragma once

#include "sim/firmware/request.hpp"

namespace ibtwin::firmware {

/// Empty for any other attribute.
std::optional<wire::Status> answer_table_attribute(SmpRequest& request);

}  // namespace ibtwin::firmware
