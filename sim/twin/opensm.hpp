// One OpenSM process on the fabric: its role, and what has gone wrong with it.
#pragma once

#include <chrono>
#include <ios>

#include "sim/host/mad/sm_probe.hpp"
#include "sim/os/process.hpp"
#include "sim/os/threads.hpp"
#include "sim/twin/client_environment.hpp"
#include "sim/twin/opensm_command.hpp"
#include "sim/twin/opensm_notes.hpp"

namespace ibtwin::twin {

class SharedClock;

class OpenSm {
 public:
  /// By its SMInfo, but it counts as master only once it has finished a sweep as that. Until its
  /// first role it is starting, and between later ones discovering.
  enum class Role : std::uint8_t { starting, master, standby, discovering };

  OpenSm(const ClientEnvironment& client, Guid port, OpenSmCommand command, host::SmProbe& probe,
         const SharedClock* shared_clock);

  os::Process& process() { return process_; }
  [[nodiscard]] const OpenSmCommand& command() const { return command_; }
  Role role();
  /// Unlike role(), it asks nothing of an SM that has had a role, and so does not wake it.
  bool has_started() { return role_ != Role::starting || role() != Role::starting; }
  /// By its latest SMInfo alone.
  [[nodiscard]] bool is_master() const { return probe_.state() == wire::SmState::master; }
  /// Whether it has not run since an earlier call, and waits for no response.
  bool is_idle();
  /// Whether it has ended or given up before it had a role.
  bool has_failed();
  /// The signal that has killed it, with the place if known, or a sanitizer's first report.
  std::string crash();
  const OpenSmNotes::Notes& notes() { return notes_.read(output_path(), command_.log()); }

  [[nodiscard]] std::filesystem::path output_path() const;
  /// The end of what it has logged and printed.
  [[nodiscard]] std::string log_tail() const;

 private:
  void read_new_output();

  OpenSmCommand command_;
  OpenSmNotes notes_;
  host::SmProbe& probe_;
  os::Process process_;
  const SharedClock* shared_clock_;
  Role role_ = Role::starting;
  std::optional<os::SleepingThreads> last_look_;
  std::chrono::steady_clock::time_point last_look_time_;
  std::streamoff output_read_ = 0;
  std::streamoff log_read_ = 0;
  unsigned failed_sweeps_ = 0;
  std::string report_;
  std::string place_of_crash_;
};

}  // namespace ibtwin::twin
