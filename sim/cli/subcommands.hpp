// What the subcommands of a running fabric do. They give the exit status, or throw Error.
#pragma once

#include "sim/cli/options.hpp"

namespace ibtwin::cli {

inline std::filesystem::path own_shim() { return twin::find_shim("/proc/self/exe"); }

/// For a host of a running fabric. Throws Error if either is missing.
twin::ClientEnvironment client_on(const std::string& socket_path, const std::string& host);

/// What `run` starts for these words.
os::Program command_for(const std::vector<std::string>& words,
                        const twin::ClientEnvironment& client, bool mount);

int perform(const Run& options);
int perform(const Serve& options);
int perform(const Exec& options);
int perform(const Ctl& options);

}  // namespace ibtwin::cli
