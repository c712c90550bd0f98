// Making a failing schedule as small as it can be.
#pragma once

#include <functional>
#include <span>

#include "sim/explore/schedule.hpp"

namespace ibtwin::explore {

/// Gives the index of an early one of these schedules that still fails, if any does.
using FindFailing = std::function<std::optional<std::size_t>(std::span<const Schedule>)>;

/// Leaves out steps, then commands within steps, then counts and times, for as long as the
/// rest still fails. No single one of those changes keeps the result failing.
Schedule shrink(Schedule schedule, const FindFailing& find_failing);

}  // namespace ibtwin::explore
