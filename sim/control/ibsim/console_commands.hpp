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
bool is_console_command(Control& control, const Words& words);
Answer run_console_command(Control& control, const Words& words);

/// The commands that only those commands needed.
void add_ibsim_commands(Commands& commands);

}  // namespace ibtwin::control
