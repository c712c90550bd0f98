// Follows the tables between all pairs of end ports, one destination at a time.
#pragma once

#include <map>
#include <memory>

#include "sim/inspect/routes/credit_loops.hpp"
#include "sim/inspect/routes/multicast_check.hpp"

namespace ibtwin::inspect {

/// Where and why packets are lost.
struct Obstacle {
  enum class Cause : std::uint8_t {
    none,
    down,
    inactive,
    no_lid,
    no_entry,
    misdelivered,
    loop,
    no_lane
  };

  Cause cause = Cause::none;
  fabric::PortId at = fabric::PortId::none;

  auto operator<=>(const Obstacle&) const = default;
};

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
  /// Ports that map an SL in use to a data VL beyond their operational ones. The fabric carries
  /// such packets, and OpenSM's first sweep leaves such tables, so they are no loss.
  std::map<fabric::PortId, MissingLane> missing_lanes;
  std::uint64_t longer_paths = 0;
  /// The worst for each destination that has any.
  std::vector<Detour> detours;
  /// By port: how many paths leave by it.
  std::vector<std::uint64_t> loads;
  unsigned multicast_groups = 0;
  std::vector<BrokenTree> broken_trees;
};

/// For each source LID a mask of the SLs that its paths to one destination have.
using LevelsBySource = std::vector<std::uint16_t>;

/// Works on a copy of the tables. Each step is short, so that its caller can spread them out.
class RouteCheck {
 public:
  struct Options {
    /// Port 0 of each switch counts as an end port too.
    bool with_switches = false;
    /// Leaves out pairs that no working links connect, which no routing could serve.
    bool only_connected = false;
    /// For paths whose SL is not given.
    unsigned assumed_sl = 0;
  };

  struct Target {
    fabric::PortId port = fabric::PortId::none;
    Lid lid = Lid::none;
  };

  RouteCheck(const fabric::Fabric& fabric, Options options);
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
