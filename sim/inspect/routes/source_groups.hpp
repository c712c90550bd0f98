// The end ports of a route check, in groups whose packets all fare alike.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/inspect/routes/routing_view.hpp"

namespace ibtwin::inspect {

/// For each source LID a mask of the SLs that its paths to one destination have.
using LevelsBySource = std::vector<std::uint16_t>;

/// Ports on one switch with the same SLs, P_Keys and SL-to-VL mappings. A port at which anything is
/// wrong is a group by itself, so that findings name it.
struct SourceGroup {
  std::span<const fabric::PortId> ports;
  /// The first port's way into its switch, or its own id if it is a switch's port 0.
  fabric::PortId entry = fabric::PortId::none;
  std::uint32_t first_switch = RoutingView::no_switch;
  /// What keeps it from sending at all.
  Obstacle obstacle;
  /// A mask, which is empty if the SA gave none.
  std::uint16_t levels = 0;
  /// Its own port maps one of those SLs to VL15, or to a VL that is not operational.
  bool has_bad_lane = false;
  /// To how many destinations the packets of each port have arrived.
  std::uint64_t arrivals = 0;

  [[nodiscard]] bool is_healthy() const {
    return obstacle.cause == Obstacle::Cause::none && !has_bad_lane;
  }
};

class SourceGroups {
 public:
  /// `islands` is by port. `assumed_sl` is for paths without a known SL.
  SourceGroups(const fabric::Fabric& fabric, const RoutingView& view,
               const std::vector<std::uint32_t>& islands, std::vector<fabric::PortId> sources,
               unsigned assumed_sl);

  /// Whether the groups were made for these SLs. Null stands for the assumed one.
  [[nodiscard]] bool are_for(const LevelsBySource* levels) const;
  /// Makes new groups, with no arrivals.
  void regroup(const LevelsBySource* levels);

  [[nodiscard]] std::span<const SourceGroup> all() const { return groups_; }
  /// Those on the port's island.
  std::span<SourceGroup> around(fabric::PortId port);
  [[nodiscard]] const SourceGroup& group_of(fabric::PortId source) const {
    return groups_[group_numbers_[raw(source)]];
  }

 private:
  [[nodiscard]] SourceGroup alone(std::size_t position) const;

  const RoutingView& view_;
  const std::vector<std::uint32_t>& islands_;
  const unsigned assumed_sl_;
  /// By island and switch.
  std::vector<fabric::PortId> sources_;
  /// By position in `sources_`: it has the switch and the tables of the one before it.
  std::vector<bool> is_like_previous_;
  /// Empty while the SL is assumed.
  LevelsBySource levels_;
  std::vector<SourceGroup> groups_;
  /// By port.
  std::vector<std::uint32_t> group_numbers_;
};

}  // namespace ibtwin::inspect
