// Jobs that span hosts: `mpirun`, its launch agent `rsh`, and `exec --job`.
#pragma once

#include "sim/cli/options.hpp"

namespace CLI {
class App;
}

namespace ibtwin::cli {

/// Gives the program the host's name as its own, and makes UCX and Open MPI use nothing but verbs.
/// What the user has set, in the environment or in their files, stays.
void add_job_settings(os::Environment& all, const twin::ClientEnvironment& client);

/// Only for the list in --help.
void describe_job_subcommands(CLI::App& app);
/// These two pass most of their words on, so CLI11 cannot parse them. Empty for any other words.
Action parse_job_subcommand(const std::vector<std::string>& words);

}  // namespace ibtwin::cli
