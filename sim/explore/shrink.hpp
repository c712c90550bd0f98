// Making a failing schedule as small as it can be.
#pragma once

#include <functional>

#include "sim/explore/schedule.hpp"

namespace ibtwin::explore {

/// Leaves out steps, then commands within steps, then delays, for as long as the rest still fails.
/// No single one of those changes keeps the result failing.
Schedule shrink(Schedule schedule, const std::function<bool(const Schedule&)>& still_fails);

}  // namespace ibtwin::explore
