// Follows the tables between all pairs of end ports, one destination at a time.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "sim/inspect/routes/credit_loops.hpp"
#include "sim/inspect/routes/multicast_check.hpp"
#include "sim/inspect/routes/source_groups.hpp"

namespace ibtwin::inspect {

/// A path is a flow's way; a port with an LMC is the end of several from each source.
struct RouteReport {
  struct Losses {
    std::uint64_t paths = 0;
    Flow example;
    /// For a loop, the ports by which the example leaves each switch of it.
    std::vector<fabric::PortId> cycle;
  };

  struct Detour {
    Flow flow;
    unsigned hops = 0;
    unsigned shortest = 0;
  };

  struct MissingLane {
    unsigned lane = 0;
    Flow example;
  };

  std::size_t end_ports = 0;
  std::uint64_t paths = 0;
  /// Paths that arrive, but for which the SA gave no SL.
  std::uint64_t paths_without_record = 0;
  /// Bit N is set if some path has SL N.
  std::uint16_t service_levels = 0;
  std::map<Obstacle, Losses> losses;
  std::vector<CreditLoop> credit_loops;
  /// Ports that map an SL in use to a data VL beyond their operational ones. Those paths are
  /// among the losses too.
  std::map<fabric::PortId, MissingLane> missing_lanes;
  std::uint64_t longer_paths = 0;
  /// The worst for each destination that has any.
  std::vector<Detour> detours;
  /// By port: how many paths leave by it.
  std::vector<std::uint64_t> loads;
  unsigned multicast_groups = 0;
  std::vector<BrokenTree> broken_trees;

  [[nodiscard]] bool is_sound() const {
    return losses.empty() && credit_loops.empty() && broken_trees.empty();
  }
  [[nodiscard]] std::uint64_t lost_paths() const {
    std::uint64_t lost = 0;
    for (const auto& entry : losses) lost += entry.second.paths;
    return lost;
  }
};

/// Works on a copy of the tables. Each step is short, so that its caller can spread them out.
class RouteCheck {
 public:
  struct Options {
    /// Port 0 of each switch counts as an end port too.
    bool with_switches = false;
    bool with_aggregation_nodes = false;
    /// These cabled end ports, each once, in place of all that the two options above give.
    std::optional<std::vector<fabric::PortId>> only_ports;
    /// Leaves out pairs that no working links connect, which no routing could serve.
    bool only_connected = false;
    /// For paths whose SL is not given.
    unsigned assumed_sl = 0;
  };

  struct Target {
    fabric::PortId port = fabric::PortId::none;
    Lid lid = Lid::none;
  };

  RouteCheck(const fabric::Fabric& fabric, const Options& options);
  RouteCheck(const RouteCheck&) = delete;
  RouteCheck& operator=(const RouteCheck&) = delete;
  ~RouteCheck();

  /// The destination of the next step, if that is one for which SLs matter.
  [[nodiscard]] std::optional<Target> next_target() const;
  /// `levels` is for that destination, or null to assume one SL.
  void step(const LevelsBySource* levels);
  /// From 0 to 1.
  [[nodiscard]] double progress() const;
  [[nodiscard]] bool is_done() const;

  [[nodiscard]] const RouteReport& report() const;
  [[nodiscard]] const RoutingView& view() const;
  /// Ports with the same number form pairs.
  [[nodiscard]] std::uint32_t island_of(fabric::PortId port) const;

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

}  // namespace ibtwin::inspect
