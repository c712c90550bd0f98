// The installed OpenSM, run on the fabric with nothing of the machine's configuration.
#pragma once

#include <ios>

#include "sim/control/outside.hpp"
#include "sim/os/process.hpp"
#include "sim/twin/client_environment.hpp"

namespace ibtwin::twin {

class OpenSm {
 public:
  using Settings = control::SubnetManagers::Settings;

  enum class Role : std::uint8_t { starting, master, standby };

  /// Its configuration, cache and log go into `directory`.
  OpenSm(const ClientEnvironment& client, Guid port, const std::filesystem::path& directory,
         const Settings& settings);

  os::Process& process() { return process_; }
  /// By its log. It counts as master once it has brought its subnet up.
  Role role();
  /// Whether it has ended or given up before it had a role.
  bool has_failed();
  [[nodiscard]] std::filesystem::path log_path() const;
  /// The end of what it has logged or printed.
  [[nodiscard]] std::string log_tail() const;

 private:
  std::filesystem::path directory_;
  os::Process process_;
  std::streamoff log_read_ = 0;
  unsigned failed_sweeps_ = 0;
  Role role_ = Role::starting;
};

}  // namespace ibtwin::twin
