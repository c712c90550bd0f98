#include "sim/inspect/pictures/arrangement.hpp"

#include <algorithm>
#include <climits>

namespace ibtwin::inspect {
namespace {

constexpr unsigned no_tier = UINT_MAX;

/// Breadth first from the switches in `front`, which are leaves.
void climb_tiers(const Neighbours& neighbours, std::vector<std::size_t> front,
                 std::vector<unsigned>& tiers) {
  for (const std::size_t leaf : front) tiers[leaf] = 0;
  for (std::size_t done = 0; done < front.size(); ++done) {
    for (const std::size_t next : neighbours[front[done]]) {
      if (tiers[next] != no_tier) continue;
      tiers[next] = tiers[front[done]] + 1;
      front.push_back(next);
    }
  }
}

/// A leaf or spine with no hosts below it seems two tiers higher than it is. It gives itself away
/// by reaching only what one switch of its real tier reaches.
void lower_empty_switches(const Neighbours& neighbours, std::vector<unsigned>& tiers) {
  const std::vector<unsigned> seeming = tiers;
  for (std::size_t at = 0; at < tiers.size(); ++at) {
    if (seeming[at] != 2 && seeming[at] != 3) continue;
    std::vector<std::size_t> parents;
    std::vector<std::size_t> leaves;
    for (const std::size_t next : neighbours[at])
      (seeming[next] == 4 ? leaves : parents).push_back(next);
    const auto is_twin = [&](std::size_t other) {
      return seeming[other] + 2 == seeming[at] && std::ranges::includes(neighbours[other], parents);
    };
    if (std::ranges::none_of(neighbours[parents.front()], is_twin)) continue;
    tiers[at] -= 2;
    for (const std::size_t leaf : leaves) tiers[leaf] = 0;
  }
}

bool fits_grid(const Neighbours& neighbours, const std::array<std::size_t, 3>& sides) {
  for (std::size_t at = 0; at < neighbours.size(); ++at) {
    for (const std::size_t next : neighbours[at]) {
      std::size_t steps = 0;
      std::size_t stride = 1;
      for (const std::size_t side : sides) {
        const std::size_t ahead = (at / stride % side + side - next / stride % side) % side;
        steps += std::min(ahead, side - ahead);
        stride *= side;
      }
      if (steps != 1) return false;
    }
  }
  return true;
}

}  // namespace

std::vector<unsigned> find_tiers(const Neighbours& neighbours,
                                 const std::vector<unsigned>& adapters) {
  std::vector<std::size_t> leaves;
  for (std::size_t at = 0; at < neighbours.size(); ++at) {
    // A management host on a spine does not make that a leaf.
    const auto is_far_fuller = [&](std::size_t next) { return adapters[next] >= 2 * adapters[at]; };
    if (adapters[at] > 0 && std::ranges::none_of(neighbours[at], is_far_fuller))
      leaves.push_back(at);
  }
  std::vector<unsigned> tiers(neighbours.size(), no_tier);
  climb_tiers(neighbours, leaves, tiers);
  for (std::size_t at = 0; at < tiers.size(); ++at) {
    if (tiers[at] == no_tier) climb_tiers(neighbours, {at}, tiers);
  }
  lower_empty_switches(neighbours, tiers);

  constexpr unsigned max_tiers = 8;
  std::size_t ends = 0;
  std::size_t ends_among_leaves = 0;
  for (std::size_t at = 0; at < tiers.size(); ++at) {
    if (tiers[at] >= max_tiers) return {};
    ends += neighbours[at].size();
    for (const std::size_t next : neighbours[at]) ends_among_leaves += tiers[at] + tiers[next] == 0;
  }
  if (tiers.size() > 2 && 3 * ends_among_leaves > ends) return {};
  return tiers;
}

std::optional<std::array<std::size_t, 3>> find_grid(const Neighbours& neighbours) {
  const std::size_t count = neighbours.size();
  // The flattest first: a 4x4 torus is also one of 4x2x2.
  for (std::size_t depth = 1; 4 * depth <= count; ++depth) {
    if (count % depth != 0) continue;
    const std::size_t area = count / depth;
    for (std::size_t width = 2; 2 * width <= area; ++width) {
      const std::array sides{width, area / width, depth};
      if (area % width == 0 && fits_grid(neighbours, sides)) return sides;
    }
  }
  return std::nullopt;
}

}  // namespace ibtwin::inspect
