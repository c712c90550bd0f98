// Measures of the cabling alone, whatever the routes. Only switches pass packets on.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

/// A few seconds of work.
inline constexpr std::uint64_t diameter_budget = 2'000'000'000;

/// The most links that the shortest way between two ports of one subnet crosses. Empty if finding
/// it would take more than `budget` steps, as in a ring of 100,000 switches.
std::optional<std::size_t> diameter(const Topology& topology,
                                    std::uint64_t budget = diameter_budget);

/// What cuts some switches off from others by failing alone.
struct WeakPoints {
  std::vector<NodeId> switches;
  std::vector<Link> links;
};

WeakPoints weak_points(const Topology& topology);

}  // namespace ibtwin::topology
