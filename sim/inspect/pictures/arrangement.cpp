#include "sim/inspect/pictures/arrangement.hpp"

#include <algorithm>

namespace ibtwin::inspect {
namespace {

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
