// A running fabric with all that belongs to it: its thread, socket, files and subnet managers.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "sim/topology/topology.hpp"
#include "sim/twin/client_environment.hpp"
#include "sim/twin/server.hpp"

namespace ibtwin::simulation {
struct Simulation;
}

namespace ibtwin::twin {

class Managers;
class SharedClock;

enum class Sm : std::uint8_t { builtin, opensm, none };

/// Throws Error, naming the choices.
Sm parse_sm(std::string_view name);

struct TwinOptions {
  std::filesystem::path shim;
  Sm sm = Sm::builtin;
  /// A command line in place of `opensm`, or empty. It is also the default of `sm-start`.
  std::string opensm;
  /// Without it, a snapshot's own or 0.
  std::optional<std::uint64_t> seed;
  simulation::Pace pace = simulation::Pace::real;
  /// With the real pace: whether programs share a clock that can jump. See shared_clock.hpp.
  bool shares_clock = false;
  /// Empty for a private one.
  std::string socket;
  /// Files to write from the start; empty for none.
  std::string pcap;
  std::string trace;
  bool skip_timeouts = false;
  /// A host that must exist. It is looked for before any of those files is emptied.
  std::optional<std::string> needed_host;
  /// See Server.
  std::function<void()> on_failure;
};

/// Any thread may use it.
class Twin {
 public:
  /// Programs can attach when it returns. OpenSM may not be ready yet.
  Twin(topology::Topology topology, const TwinOptions& options);
  Twin(const Twin&) = delete;
  Twin& operator=(const Twin&) = delete;
  ~Twin();

  [[nodiscard]] const std::string& socket_path() const;
  /// Throws Error, with the nearest names, if there is no such host.
  ClientEnvironment client(const std::string& host);
  /// Writes its sysfs tree, for which its first program would otherwise wait some milliseconds.
  void prepare_default_host();
  /// Whether every OpenSM has its role. Throws Error, with its last words, if one never will.
  bool is_ready();
  /// Gives an OpenSM that is crashing the time to do so, and to finish its report.
  void await_crashes();
  /// After await_crashes, see Managers::take_crash_messages. They are valid UTF-8.
  std::vector<std::string> take_crash_messages();
  /// Null unless the options ask for one.
  SharedClock* shared_clock();

  /// See Control::respond.
  std::string respond(std::string_view request);
  /// Does the work on the fabric's thread.
  void with(const std::function<void(simulation::Simulation&, Managers&)>& work);
  /// The same without waiting for it.
  void post(std::function<void(Managers&)> work);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// The preload library of the installation that has a file at PREFIX/FOLDER/NAME.
std::filesystem::path find_shim(const std::filesystem::path& installed_file);

}  // namespace ibtwin::twin
