// What a finished route check tells its caller.
#pragma once

#include "sim/control/check_job.hpp"
#include "sim/control/command.hpp"

namespace ibtwin::control {

/// Counts are whole. Each list has at most `limit` entries, the worst first.
Json describe_check(Simulation& simulation, const CheckJob& job, std::size_t limit);
std::string show_check(const Json& result);

}  // namespace ibtwin::control
