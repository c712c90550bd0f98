// What commands need to know of other processes. A running twin supplies both.
#pragma once

#include <array>
#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim/simulation/pace.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::control {

/// The OpenSMs that a fabric has started. They are numbered from 0, and stay listed after their
/// end.
class SubnetManagers {
 public:
  struct Settings {
    /// A command line that runs OpenSM and passes further options on to it. Empty for `opensm`.
    std::string command;
    std::vector<std::string> options;
    /// Lines for its configuration file.
    std::string config;
    /// Where relative paths start. Empty for the working directory.
    std::filesystem::path directory;
  };

  struct State {
    NodeId node{};
    int pid = 0;
    /// starting, master, standby, discovering, frozen or ended.
    std::string_view name;
    /// Whether it has ended or given up before it had a role.
    bool has_failed = false;
    /// As a shell gives it, once it has ended.
    std::optional<int> status;
    std::filesystem::path log;
    /// The file with all that it has printed.
    std::filesystem::path output;
    /// How it has crashed, or what a sanitizer has reported. Empty if neither has happened.
    std::string crash;
  };

  /// What it has said so far about itself and its site's files.
  struct Notes {
    struct Mistake {
      /// The kind of finding.
      std::string_view kind;
      std::string message;
    };

    /// The latest. Each text is empty if it does not apply, or is not known.
    struct Routing {
      /// `none` if every engine has failed, and the site allows no fallback.
      std::string engine;
      /// The engine that the site prefers, if that has failed.
      std::string fallback_from;
      std::string fallback_reason;
    };

    NodeId node{};
    int pid = 0;
    Routing routing;
    std::optional<std::array<unsigned, 3>> version;
    std::vector<Mistake> mistakes;
    std::string partitions_file;
    /// By P_Key, without the membership bit.
    std::map<unsigned, std::string> partition_names;
    /// The members in that file that it has not found.
    std::set<Guid> ports_not_found;
  };

  virtual ~SubnetManagers() = default;

  /// Without a port, it starts one in each subnet. They get the next numbers. If it throws Error,
  /// it has started none.
  virtual void start(std::optional<topology::End> port, const Settings& settings) = 0;
  [[nodiscard]] virtual unsigned count() const = 0;
  virtual State state(unsigned number) = 0;
  virtual void signal(unsigned number, int signal) = 0;
  virtual Notes notes(unsigned number) = 0;
  /// The end of what it has logged or printed.
  [[nodiscard]] virtual std::string log_tail(unsigned number) const = 0;
  /// Whether each has its role. Throws Error, once, for one that has failed.
  virtual bool are_ready() = 0;
  /// Whether all SMs that are programs, also the user's, have been idle for the last few calls, and
  /// one of them is master.
  virtual bool are_idle() = 0;
};

class AttachedPrograms {
 public:
  struct Program {
    int pid = 0;
    std::string name;
    /// The host that its environment named when it started; empty for the default one.
    std::string host;
  };

  virtual ~AttachedPrograms() = default;
  /// Those that have a device open, by pid.
  [[nodiscard]] virtual std::vector<Program> list() const = 0;
  /// Lets the clock that they share jump for up to this long. False if they share none.
  virtual bool allow_clock_jump(std::chrono::nanoseconds span) = 0;
  /// The file in which they find that clock, or empty.
  [[nodiscard]] virtual std::filesystem::path clock_file() const = 0;
};

}  // namespace ibtwin::control
