// The command line.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace ibtwin::cli {

/// Exit statuses of our own. `run` and `exec` otherwise give the command's.
inline constexpr int failure_status = 1;
inline constexpr int usage_status = 2;

enum class Manager : std::uint8_t { opensm, none };

struct FabricOptions {
  std::string topology;
  Manager manager = Manager::opensm;
};

struct Run {
  FabricOptions fabric;
  std::string host;
  std::vector<std::string> command;
};

struct Serve {
  FabricOptions fabric;
  std::string socket;
};

struct Exec {
  std::string socket;
  std::string host;
  std::vector<std::string> command;
};

struct TopoInfo {
  std::string topology;
  bool json = false;
};

struct TopoConvert {
  std::string topology;
};

/// Help, the version or a usage error has been printed.
struct Done {
  int status = 0;
};

using Options = std::variant<Done, Run, Serve, Exec, TopoInfo, TopoConvert>;

Options parse(int count, char** words);

}  // namespace ibtwin::cli
