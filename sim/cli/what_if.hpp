// `ibtwin what-if`.
#pragma once

#include <CLI/CLI.hpp>

#include "sim/cli/options.hpp"

namespace ibtwin::cli {

/// Parsing sets `chosen` if it is the one.
void add_what_if_subcommand(CLI::App& app, Action& chosen);

}  // namespace ibtwin::cli
