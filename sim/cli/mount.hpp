// Showing a host's sysfs at its real paths, to every program.
#pragma once

#include "sim/twin/client_environment.hpp"

namespace ibtwin::cli {

/// Moves this process, which must have one thread, into a mount namespace of its own. The files
/// are in memory that goes with the namespace. Another process keeps them fresh until this one or
/// the simulator ends. Throws Error.
void mount_sysfs(const twin::ClientEnvironment& client);

}  // namespace ibtwin::cli
