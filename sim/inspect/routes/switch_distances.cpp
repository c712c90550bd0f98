#include "sim/inspect/routes/switch_distances.hpp"

#include <bit>
#include <utility>

namespace ibtwin::inspect {

SwitchDistances::SwitchDistances(const RoutingView& view) : neighbours_(view.switches.size()) {
  for (const RoutingView::Port& port : view.ports) {
    if (port.owner != view.no_switch && port.next_switch != view.no_switch && port.is_active()) {
      neighbours_[port.owner].push_back(port.next_switch);
    }
  }
}

std::span<const std::uint16_t> SwitchDistances::to(std::uint32_t destination) {
  const std::uint32_t first = destination / batch_size * batch_size;
  if (std::exchange(first_in_batch_, first) != first) search();
  return std::span(distances_)
      .subspan((destination - first) * neighbours_.size(), neighbours_.size());
}

void SwitchDistances::search() {
  const std::size_t count = neighbours_.size();
  distances_.assign(batch_size * count, 0);
  std::vector<std::uint64_t> known(count);
  std::vector<std::uint64_t> found(count);
  std::vector<std::pair<std::uint32_t, std::uint64_t>> frontier;
  for (std::uint32_t bit = 0; bit < batch_size && first_in_batch_ + bit < count; ++bit) {
    const std::uint32_t at = first_in_batch_ + bit;
    frontier.emplace_back(at, known[at] = std::uint64_t{1} << bit);
  }
  for (std::uint16_t hops = 1; !frontier.empty(); ++hops) {
    std::vector<std::uint32_t> touched;
    for (const auto& [at, destinations] : frontier) {
      for (const std::uint32_t next : neighbours_[at]) {
        const std::uint64_t unknown = destinations & ~known[next];
        if (unknown != 0 && found[next] == 0) touched.push_back(next);
        found[next] |= unknown;
      }
    }
    frontier.clear();
    for (const std::uint32_t at : touched) {
      known[at] |= found[at];
      for (std::uint64_t rest = found[at]; rest != 0; rest &= rest - 1) {
        distances_[static_cast<unsigned>(std::countr_zero(rest)) * count + at] = hops;
      }
      frontier.emplace_back(at, std::exchange(found[at], 0));
    }
  }
}

}  // namespace ibtwin::inspect
