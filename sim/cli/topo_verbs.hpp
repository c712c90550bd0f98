// `ibtwin topo`, and the options by which other verbs name a topology.
#pragma once

#include <CLI/CLI.hpp>

#include "ibtwin/cli/options.hpp"

namespace ibtwin::cli {

void add_source_options(CLI::App& verb, server::Source& source);
/// Parsing sets `chosen` if the command line names one of them.
void add_topo_verbs(CLI::App& app, Action& chosen);

}  // namespace ibtwin::cli
