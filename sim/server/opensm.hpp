// The installed OpenSM, run on the fabric with nothing of the machine's configuration.
#pragma once

#include <ios>

#include "ibtwin/server/process.hpp"
#include "ibtwin/topology/hosts.hpp"

namespace ibtwin::server {

class OpenSm {
 public:
  /// Its configuration, cache and log go into `directory`.
  OpenSm(const Seat& seat, Guid port, const std::filesystem::path& directory);

  /// Whether it has brought its subnet up. Throws Error, with its last words, if it never will.
  bool is_up();
  Process& process() { return process_; }
  /// The end of what it has printed and logged.
  [[nodiscard]] std::string last_words() const;

 private:
  std::filesystem::path directory_;
  Process process_;
  std::streamoff log_read_ = 0;
  unsigned failed_sweeps_ = 0;
  bool is_up_ = false;
};

/// A port in each subnet to run an SM on: the default host's if it has one there.
std::vector<topology::End> manager_ports(const topology::Topology& topology,
                                         const topology::Hosts& hosts);

}  // namespace ibtwin::server
