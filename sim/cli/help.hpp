// `ibtwin help`, and what the command says about a mistyped word.
#pragma once

#include <CLI/CLI.hpp>

#include "sim/cli/options.hpp"

namespace ibtwin::cli {

void add_help_subcommand(CLI::App& app, Action& chosen);

/// For `ctl help [COMMAND]` and `ctl COMMAND --help`, which need no fabric. Empty for other words.
Action ctl_help(const Ctl& ctl);

/// Names the first word that is no subcommand or option, and what may have been meant. Empty if
/// there is none.
std::string describe_unknown_word(const CLI::App& app, const std::vector<std::string>& words);

}  // namespace ibtwin::cli
