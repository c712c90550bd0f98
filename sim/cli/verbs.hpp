// What the verbs of a running fabric do. They give the exit status, or throw Error.
#pragma once

#include "ibtwin/cli/options.hpp"

namespace ibtwin::cli {

inline std::filesystem::path own_shim() { return server::find_shim("/proc/self/exe"); }

/// What `run` starts for these words.
server::Command command_for(const std::vector<std::string>& words, const server::Seat& seat,
                            bool mount);

int perform(const Run& options);
int perform(const Serve& options);
int perform(const Exec& options);
int perform(const Ctl& options);

}  // namespace ibtwin::cli
