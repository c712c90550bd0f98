// What must hold once an episode's faults have ended.
#pragma once

#include "sim/explore/testbed.hpp"

namespace ibtwin::explore {

/// Gives the SMs time to recover. Throws Failure unless each subnet then has one master, and, if
/// `with_routes`, sound routing.
void await_recovery(Testbed& testbed, const Subject& subject, bool with_routes);

/// Runs the user's check, which prints into that file. Throws Failure.
void run_check(Testbed& testbed, const Subject& subject, const std::filesystem::path& output);

}  // namespace ibtwin::explore
