// PathRecord queries that a command has started, and whose answers a later call of it collects.
#pragma once

#include <deque>
#include <functional>

#include "sim/control/command.hpp"
#include "sim/inspect/routes/path_levels.hpp"

namespace ibtwin::control {

class PathJob final : private fabric::Timer {
 public:
  struct Question {
    fabric::PortId sm_port = fabric::PortId::none;
    inspect::PathQuestion asked;
    std::function<void(const std::vector<inspect::PathAnswer>&)> on_answer;
  };

  /// Asks one question after the other. `result` hears why it has stopped early, or the empty text.
  PathJob(Simulation& simulation, std::deque<Question> questions, fabric::Time patience,
          std::function<Json(const std::string& failure)> result);

  /// For a command with a "job" parameter: gives the job's result, or else `meanwhile` with the
  /// keys "job" and "progress" added.
  static Json poll(Numbered<PathJob>& jobs, std::uint64_t number, Json meanwhile = Json::object());
  /// Gives its number. The oldest job gives way if there are many.
  static std::uint64_t add(Numbered<PathJob>& jobs, std::shared_ptr<PathJob> job);

 private:
  void on_expiry() override;
  void take_step();

  Simulation& simulation_;
  std::deque<Question> questions_;
  std::size_t total_;
  fabric::Time patience_;
  std::function<Json(const std::string&)> result_;
  std::optional<inspect::PathLevels> asker_;
  std::string failure_;
};

/// Finds the SM whose SA answers for a port.
class SmPorts {
 public:
  explicit SmPorts(const fabric::Fabric& fabric);

  /// None if no SM runs where the port expects one.
  [[nodiscard]] fabric::PortId of(fabric::PortId port) const;

 private:
  const fabric::Fabric& fabric_;
  std::vector<fabric::PortId> ports_;
};

/// In hexadecimal and without the membership bit, as partitions.conf has it.
std::string p_key_text(unsigned partition);
/// A PathRecord's MTU in bytes, and its rate in Gb/s.
unsigned mtu_bytes(unsigned code);
Json rate_gbps(unsigned code);

}  // namespace ibtwin::control
