// `ibtwin topo`, and the options by which other subcommands name a topology.
#pragma once

#include <CLI/CLI.hpp>

#include "sim/cli/options.hpp"

namespace ibtwin::cli {

void add_source_options(CLI::App& subcommand, twin::Source& source);
/// Parsing sets `chosen` if the command line names one of them.
void add_topo_subcommands(CLI::App& app, Action& chosen);

}  // namespace ibtwin::cli
