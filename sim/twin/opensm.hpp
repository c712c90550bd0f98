// One OpenSM process on the fabric: its role, and what has gone wrong with it.
#pragma once

#include <chrono>
#include <ios>

#include "sim/os/process.hpp"
#include "sim/twin/client_environment.hpp"
#include "sim/twin/opensm_command.hpp"
#include "sim/twin/opensm_notes.hpp"
#include "sim/twin/sm_watch.hpp"

namespace ibtwin::twin {

class OpenSm {
 public:
  /// By its SMInfo, but it counts as master only once it has finished a sweep as that. Until its
  /// first role it is starting, and between later ones discovering.
  enum class Role : std::uint8_t { starting, master, standby, discovering };

  OpenSm(ClientEnvironment client, Guid port, OpenSmCommand command, SmWatch& watch);

  os::Process& process() { return process_; }
  [[nodiscard]] const OpenSmCommand& command() const { return command_; }
  Role role();
  bool has_started() { return role_ != Role::starting || role() != Role::starting; }
  SmWatch& watch() { return watch_; }
  /// How many SMPs it has sent, and so whether it has begun.
  [[nodiscard]] std::uint64_t smps() const { return watch_.probe.smps() - smps_before_; }
  /// Whether it has ended or given up before it had a role.
  bool has_failed();
  /// The signal that has killed it, with the place if known, or a sanitizer's first report.
  std::string crash();
  /// Whether it has begun to report a crash, and has not finished or died yet.
  bool is_reporting();
  const OpenSmNotes::Notes& notes() { return notes_.read(output_path(), command_.log()); }

  [[nodiscard]] std::filesystem::path output_path() const;
  /// The end of what it has logged and printed.
  [[nodiscard]] std::string log_tail() const;

 private:
  void read_new_output();

  OpenSmCommand command_;
  OpenSmNotes notes_;
  SmWatch& watch_;
  std::uint64_t smps_before_ = watch_.probe.smps();
  os::Process process_;
  Role role_ = Role::starting;
  std::streamoff output_read_ = 0;
  std::streamoff log_read_ = 0;
  unsigned failed_sweeps_ = 0;
  std::string report_;
  std::string invalid_access_;
  bool is_reporting_ = false;
  /// What our own library has printed as it crashed.
  std::string last_line_;
  /// It dies just after that line. A wrapper may live on, so its status is awaited only until then.
  std::chrono::steady_clock::time_point death_awaited_until_;
};

}  // namespace ibtwin::twin
