// `ibtwin explore` and `ibtwin replay`.
#pragma once

#include <CLI/CLI.hpp>

#include "sim/cli/options.hpp"

namespace ibtwin::cli {

/// The topology, --sm, --opensm and --seed.
void add_manager_options(CLI::App& app, FabricOptions& fabric);

void add_explore_subcommands(CLI::App& app, Action& chosen);

}  // namespace ibtwin::cli
