// The command line.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sim/twin/load_topology.hpp"
#include "sim/twin/twin.hpp"

namespace ibtwin::cli {

/// Exit statuses of our own. `run` and `exec` otherwise give the command's.
inline constexpr int failure_status = 1;
inline constexpr int usage_status = 2;

struct FabricOptions {
  twin::Source source;
  twin::TwinOptions twin;
};

struct Run {
  FabricOptions fabric;
  std::string host;
  bool mount = false;
  std::vector<std::string> command;
  /// Whether findings make it fail.
  bool strict = false;
};

struct Serve {
  FabricOptions fabric;
};

struct Exec {
  std::string socket;
  std::string host;
  bool mount = false;
  std::vector<std::string> command;
  bool is_for_job = false;
};

struct Ctl {
  std::string socket;
  bool json = false;
  /// None for the prompt.
  std::vector<std::string> words;
};

/// A time such as 10m in seconds, for CLI11 to check and convert. What is no time stays as it is.
std::string without_unit(const std::string& time);

/// Gives the exit status, or throws Error.
using Action = std::function<int()>;

/// If it has printed help, the version or a usage error, the action only gives the status.
Action parse(int count, char** words);

}  // namespace ibtwin::cli
