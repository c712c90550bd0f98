// Whether the multicast tables make one tree for each group.
#pragma once

#include "sim/inspect/routes/routing_view.hpp"

namespace ibtwin::inspect {

struct BrokenTree {
  enum class Cause : std::uint8_t { dead_port, one_way, loop, split };

  Lid group = Lid::none;
  Cause cause{};
  /// The switch's port at fault. For a split, two that lead to members of different parts.
  fabric::PortId port = fabric::PortId::none;
  fabric::PortId other = fabric::PortId::none;
};

/// How many groups, from the first multicast LID on, any table has room for.
unsigned multicast_groups(const RoutingView& view);

struct TreeCheck {
  bool is_used = false;
  /// The first of each cause.
  std::vector<BrokenTree> faults;
};

/// A group's members are the end ports that its entries lead to. Each island needs its own tree.
TreeCheck check_tree(const RoutingView& view, const std::vector<std::uint32_t>& islands,
                     unsigned group, bool ignores_dead_ports);

}  // namespace ibtwin::inspect
