// The installed OpenSM, run on the fabric with nothing of the machine's configuration.
#pragma once

#include <ios>

#include "sim/os/process.hpp"
#include "sim/topology/hosts.hpp"

namespace ibtwin::control {

class OpenSm {
 public:
  struct Settings {
    std::vector<std::string> options;
    /// Lines for its configuration file.
    std::string config;
  };

  enum class Role : std::uint8_t { starting, master, standby };

  /// Its configuration, cache and log go into `directory`.
  OpenSm(const os::ClientEnvironment& client, Guid port, const std::filesystem::path& directory,
         const Settings& settings);

  [[nodiscard]] const std::string& host() const { return host_; }
  os::Process& process() { return process_; }
  /// By its log. It counts as master once it has brought its subnet up.
  Role role();
  /// Whether it has ended or given up before it had a role.
  bool has_failed();
  [[nodiscard]] std::filesystem::path log_path() const;
  /// The end of what it has logged or printed.
  [[nodiscard]] std::string last_words() const;

 private:
  std::string host_;
  std::filesystem::path directory_;
  os::Process process_;
  std::streamoff log_read_ = 0;
  unsigned failed_sweeps_ = 0;
  Role role_ = Role::starting;
};

}  // namespace ibtwin::control
