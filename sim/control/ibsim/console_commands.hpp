// ibsim's console commands, translated onto commands.
#pragma once

#include "sim/control/command.hpp"
#include "sim/control/ibsim/console.hpp"

namespace ibtwin::control {

/// What the last command gave, and how `ctl` prints it.
// NOLINTNEXTLINE(bugprone-exception-escape): making a null Json throws nothing.
struct Answer {
  Json result;
  std::string text;
};

/// Where a name is both ours and ibsim's, the arguments decide.
bool is_console_command(const topology::Topology& topology, const Words& words);
Answer run_console_command(Control& control, Simulation& simulation, const Words& words);

/// Runs the topology's `do` lines. Throws Error as "FILE:LINE: cause".
void run_do_lines(Control& control, Simulation& simulation);

}  // namespace ibtwin::control
