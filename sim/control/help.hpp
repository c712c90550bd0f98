// The commands explained from their own definitions.
#pragma once

#include "sim/control/command.hpp"

namespace ibtwin::control {

/// Every command under its subject, with an example.
std::string list_commands();
/// Its usage, its arguments and an example.
std::string explain(const Command& command);
/// All of that in Markdown, as docs/commands.md has it.
std::string command_reference();

/// A parameter's help, with its default.
std::string explain(const Parameter& parameter);

}  // namespace ibtwin::control
