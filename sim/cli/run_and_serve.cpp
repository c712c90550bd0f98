#include <fmt/format.h>

#include <algorithm>

#include "sim/cli/orphans.hpp"
#include "sim/cli/subcommands.hpp"
#include "sim/control/site_files.hpp"
#include "sim/os/output_file.hpp"
#include "sim/topology/subnets.hpp"
#include "sim/twin/load_topology.hpp"
#include "sim/twin/managers.hpp"
#include "sim/twin/shared_clock.hpp"
#include "sim/twin/twin.hpp"

namespace ibtwin::cli {
namespace {

using namespace std::chrono_literals;
using simulation::Simulation;
using twin::Managers;
using twin::Twin;
using Clock = std::chrono::steady_clock;

/// The signals must be blocked first.
Twin start(topology::Topology topology, twin::TwinOptions options) {
  os::raise_descriptor_limit();
  options.shim = own_shim();
  return {std::move(topology), options};
}

/// The fabric goes on if nobody reads the stream any more.
void say(int fd, const std::string& line) { static_cast<void>(os::write_all(fd, line + '\n')); }

/// Gives the signal, if one ends the wait.
std::optional<Signal> bring_up(Twin& twin, const Signals& signals) {
  while (!twin.is_ready()) {
    if (const auto signal = signals.next(5ms); signal && signal->asks_to_end()) return signal;
  }
  return std::nullopt;
}

/// The fabric goes on without it, as a real one would.
void notice_dead_managers(Managers& managers) {
  for (const std::string& message : managers.take_exit_messages())
    say(STDERR_FILENO, "ibtwin: " + message);
}

bool has_crashed_manager(Twin& twin) {
  bool found = false;
  twin.with([&](Simulation&, Managers& managers) {
    for (unsigned number = 0; number < managers.count(); ++number)
      found = found || !managers.state(number).crash.empty();
  });
  return found;
}

/// On the fabric's thread, so that no OpenSM can start in between and be taken for an orphan.
void spare_managers(Managers& managers, Orphans& orphans) {
  for (unsigned number = 0; number < managers.count(); ++number)
    orphans.spare(managers.state(number).pid);
}

/// Passes signals on. A command that has been asked to end gets a few seconds for it.
int supervise(os::Process& command, Twin& twin, const Signals& signals, Orphans& orphans) {
  constexpr auto never = Clock::time_point::max();
  auto deadline = never;
  while (true) {
    if (const auto status = command.status()) return *status;
    const auto signal = deadline == never ? signals.next() : signals.next(deadline - Clock::now());
    if (Clock::now() >= deadline) {
      command.signal(SIGKILL);
      deadline = never;
    }
    if (!signal || signal->number == SIGPIPE) continue;
    if (signal->number == SIGCHLD) {
      // Signals must be passed on even while the fabric is stuck.
      twin.post([&orphans](Managers& managers) {
        notice_dead_managers(managers);
        spare_managers(managers, orphans);
        orphans.reap();
      });
    } else if (!signal->is_from_terminal || signal->number == SIGHUP) {
      command.signal(signal->number);
      // To OpenSM and many daemons, SIGHUP means to read their files again.
      if (signal->asks_to_end() && signal->number != SIGHUP)
        deadline = std::min(deadline, Clock::now() + 5s);
    }
  }
}

/// Gives whether there are any.
bool summarise_findings(Twin& twin, bool has_failed) {
  constexpr std::size_t most_lines = 20;
  std::vector<inspect::UmadFinding> findings;
  std::optional<std::string> hint;
  twin.with([&](Simulation& simulation, Managers& managers) {
    findings = control::all_findings(simulation, managers);
    hint = inspect::hint_about_missing_sm(simulation.kernel, simulation.names);
  });
  if (findings.empty() && has_failed && hint) say(STDERR_FILENO, "ibtwin: " + *hint);
  if (findings.empty()) return false;
  std::string text =
      fmt::format("ibtwin: {} finding{}:", findings.size(), findings.size() == 1 ? "" : "s");
  for (std::size_t index = 0; index < std::min(findings.size(), most_lines); ++index) {
    text += "\n  " + finding_line(findings[index]);
  }
  if (findings.size() > most_lines) {
    text += fmt::format("\n  and {} more, which `ibtwin ctl findings` lists",
                        findings.size() - most_lines);
  }
  say(STDERR_FILENO, text);
  return true;
}

}  // namespace

int perform(const Run& options) {
  topology::Topology topology = twin::load_topology(options.fabric.source);
  // Before the fabric starts, since that empties the files of a capture and a trace.
  const os::Program wanted(options.command,
                           twin::ClientEnvironment{.shim = own_shim()}.variables());
  if (access(wanted.program().c_str(), X_OK) != 0) throw os::CannotStart(wanted.name(), errno);
  twin::TwinOptions settings = options.fabric.twin;
  settings.needed_host = options.host;
  const Signals signals;
  Twin twin = start(std::move(topology), settings);
  const os::Program command =
      command_for(options.command, twin.client(options.host), options.mount);
  if (const auto signal = bring_up(twin, signals)) return signal->status();

  Orphans orphans;
  os::Process process(command);
  orphans.spare(process.pid());
  if (twin.shared_clock() != nullptr) twin.shared_clock()->allow_for_programs(true);
  const int status = supervise(process, twin, signals, orphans);
  signals.exit_with(status);
  if (twin.shared_clock() != nullptr) twin.shared_clock()->allow_for_programs(false);
  if (options.strict) twin.await_crashes();
  twin.with([&](Simulation&, Managers& managers) {
    notice_dead_managers(managers);
    spare_managers(managers, orphans);
  });
  orphans.end_all(signals);
  const bool has_findings = summarise_findings(twin, status != 0);
  return status == 0 && options.strict && (has_findings || has_crashed_manager(twin))
             ? failure_status
             : status;
}

int perform(const Serve& options) {
  topology::Topology topology = twin::load_topology(options.fabric.source);
  const std::size_t nodes = topology.node_count();
  const std::size_t subnets = topology::subnets(topology).size();
  twin::TwinOptions settings = options.fabric.twin;
  // It wakes the loop below, whose next question to the fabric throws the message.
  settings.on_failure = [] { kill(getpid(), SIGCHLD); };
  const Signals signals;
  signals.exit_with(0);
  Twin twin = start(std::move(topology), settings);
  if (bring_up(twin, signals)) return 0;
  say(STDOUT_FILENO, fmt::format("ready: {} nodes in {} subnet{} at {}", nodes, subnets,
                                 subnets == 1 ? "" : "s", twin.socket_path()));
  twin.prepare_default_host();
  if (twin.shared_clock() != nullptr) twin.shared_clock()->allow_for_programs(true);
  while (true) {
    if (const auto signal = signals.next(); signal && signal->asks_to_end()) return 0;
    twin.with([](Simulation&, Managers& managers) { notice_dead_managers(managers); });
  }
}

}  // namespace ibtwin::cli
