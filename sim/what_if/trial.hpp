// A private fabric under one subnet manager, on which outages are tried.
#pragma once

#include <chrono>
#include <set>

#include "sim/arguments/arguments.hpp"
#include "sim/twin/twin.hpp"
#include "sim/what_if/cable_map.hpp"

namespace ibtwin::control {
class CheckJob;
}

namespace ibtwin::what_if {

struct TrialOptions {
  /// Its `sm` is never `none`.
  twin::TwinOptions twin;
  /// For OpenSM's -R, or empty.
  std::string engine;
  /// The SL of every path, in place of asking OpenSM.
  std::optional<unsigned> sl;
  /// Only paths between these hosts count as load.
  std::optional<std::set<HostId>> job;
  std::size_t hottest_links = 10;
  /// For each sweep of OpenSM.
  std::chrono::duration<double> patience{600};
};

/// Everything here throws Error.
class Trial {
 public:
  /// Returns when the fabric is up. An SM that `coming` would cut off starts on another port, as a
  /// standby would take over there.
  Trial(const CableMap& map, topology::Topology topology, TrialOptions options,
        const Damage& coming);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

  /// Whether each SM keeps its link to the part of its subnet that is kept.
  [[nodiscard]] bool survives(const Damage& damage) const;
  /// Ends one outage and begins another. Returns when the SM has dealt with both.
  void change(const Outage& ending, const Outage& beginning);
  /// The routing among the ports that are kept: a value of `before` or `after`, in docs/what-if.md.
  Json routing(const Damage& damage);
  /// SMs that had to start elsewhere, and mistakes in OpenSM's files.
  std::vector<std::string> warnings();

 private:
  [[nodiscard]] bool has_opensm() const { return options_.twin.sm == twin::Sm::opensm; }
  void start_managers(simulation::Simulation& simulation, twin::Managers& managers,
                      const Damage& coming);
  [[nodiscard]] std::vector<End> standby_ports(const Damage& coming) const;
  void apply(const Outage& ending, const Outage& beginning);
  void await_opensm();
  /// Leaves the finished check in `check_`.
  void check(const std::vector<End>& ports);
  [[nodiscard]] Json load(const fabric::Fabric& fabric) const;
  Json engine();

  const CableMap& map_;
  const TrialOptions options_;
  twin::Twin twin_;
  std::vector<End> sm_ports_;
  std::vector<std::string> warnings_;
  /// It belongs to the fabric's thread.
  std::unique_ptr<control::CheckJob> check_;
};

}  // namespace ibtwin::what_if
