// What puts a program on a simulated host.
#pragma once

#include "sim/os/program.hpp"

namespace ibtwin::twin {

struct ClientEnvironment {
  std::filesystem::path shim;
  std::string socket;
  std::string host;
  /// The file of the fabric's shared clock, or empty.
  std::filesystem::path clock;
  /// The private folder of an SM that the fabric starts. Empty for any other program.
  std::filesystem::path sm_folder;

  /// This process's variables with the shim's added, and with the sbin folders on the PATH, since
  /// Debian keeps the InfiniBand tools there. Throws Error.
  [[nodiscard]] os::Environment variables() const;
};

}  // namespace ibtwin::twin
