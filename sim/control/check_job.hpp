// A route check that runs in slices between the fabric's other work.
#pragma once

#include <chrono>

#include "sim/control/command.hpp"
#include "sim/inspect/routes/path_levels.hpp"

namespace ibtwin::control {

class CheckJob final : private fabric::Timer {
 public:
  CheckJob(Simulation& simulation, Pace pace, const inspect::RouteCheck::Options& options,
           bool asks_sa);

  /// Shows that somebody still waits for it. Throws Error if it has failed.
  void poll();
  /// Nobody has polled it for a while, so it has stopped.
  [[nodiscard]] bool is_abandoned() const;
  [[nodiscard]] const inspect::RouteCheck& check() const { return check_; }
  /// Whether the SLs of some paths were assumed, because no SA was asked.
  [[nodiscard]] bool has_assumed() const { return has_assumed_; }

 private:
  using RealClock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds slice{5};
  static constexpr std::chrono::milliseconds rest{1};

  void on_expiry() override;
  /// False while it waits for an SA.
  bool take_step();
  /// Null unless the built-in SA runs on that port.
  const inspect::LevelsBySource* built_in_levels(fabric::PortId sm_port,
                                                 fabric::PortId destination);
  void resume_soon();
  [[nodiscard]] fabric::PortId sm_port_of(fabric::PortId port) const;

  Simulation& simulation_;
  Pace pace_;
  RealClock::time_point polled_ = RealClock::now();
  RealClock::time_point rested_ = polled_;
  /// The real moment at which the fabric's clock showed 0, or a little later.
  RealClock::time_point origin_ = polled_ - simulation_.fabric.clock().now();
  inspect::RouteCheck check_;
  std::vector<fabric::PortId> sm_ports_;
  std::map<fabric::PortId, inspect::PathLevels> askers_;
  /// The port of the SA that owes an answer.
  fabric::PortId asked_ = fabric::PortId::none;
  inspect::LevelsBySource levels_;
  /// The last result of built_in_levels(), and all that it depends on.
  inspect::LevelsBySource built_in_levels_;
  std::tuple<fabric::PortId, bool, std::vector<PKey>> built_in_key_{
      fabric::PortId::none, false, {}};
  bool has_assumed_ = false;
  std::string failure_;
};

}  // namespace ibtwin::control
