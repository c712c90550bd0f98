// The fewest active links between two switches, whatever the tables say.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/inspect/routes/routing_view.hpp"

namespace ibtwin::inspect {

class SwitchDistances {
 public:
  /// One search serves this many switches with consecutive numbers, a bit of a word for each.
  static constexpr std::uint32_t batch_size = 64;

  explicit SwitchDistances(const RoutingView& view);

  /// By switch; 0 for one that no links lead from. It stays valid until a destination of another
  /// batch is asked for.
  std::span<const std::uint16_t> to(std::uint32_t destination);

 private:
  void search();

  std::vector<std::vector<std::uint32_t>> neighbours_;
  std::uint32_t first_in_batch_ = RoutingView::no_switch;
  std::vector<std::uint16_t> distances_;
};

}  // namespace ibtwin::inspect
