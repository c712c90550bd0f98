// Counters by the names of performance attributes and their fields.
#pragma once

#include <string_view>

#include "sim/firmware/counter_groups.hpp"

namespace ibtwin::control {

/// For ATTRIBUTE.FIELD in any letter case. Throws Error with the names that there are.
const firmware::CounterView& find_counter_field(std::string_view name, const fabric::Node& node);

}  // namespace ibtwin::control
