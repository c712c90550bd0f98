// The installed OpenSM, run on the fabric with nothing of the machine's configuration.
#pragma once

#include <ios>

#include "ibtwin/server/process.hpp"
#include "ibtwin/topology/hosts.hpp"

namespace ibtwin::server {

class OpenSm {
 public:
  struct Settings {
    std::vector<std::string> options;
    /// Lines for its configuration file.
    std::string config;
  };

  enum class Role : std::uint8_t { starting, master, standby };

  /// Its configuration, cache and log go into `directory`.
  OpenSm(const Seat& seat, Guid port, const std::filesystem::path& directory,
         const Settings& settings);

  [[nodiscard]] const std::string& host() const { return host_; }
  Process& process() { return process_; }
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
  Process process_;
  std::streamoff log_read_ = 0;
  unsigned failed_sweeps_ = 0;
  Role role_ = Role::starting;
};

/// A port in each subnet to run an SM on: the default host's if it has one there.
std::vector<topology::End> manager_ports(const topology::Topology& topology,
                                         const topology::Hosts& hosts);

}  // namespace ibtwin::server
