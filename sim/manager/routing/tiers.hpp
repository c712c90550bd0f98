// A subnet seen as a fat tree, whether or not it is one.
#pragma once

#include <vector>

#include "sim/manager/sm/discovery.hpp"

namespace ibtwin::manager {

struct Tier {
  /// Hops from the nearest leaf.
  std::uint32_t level = UINT32_MAX;
  /// Among how many switches like this one the levels below share out the destinations.
  std::uint32_t share = 1;
};

/// One for each of Discovered::switches. Unplugged cables count, so that a fault moves few routes.
std::vector<Tier> find_tiers(const fabric::Fabric& fabric, const Discovered& found);

}  // namespace ibtwin::manager
