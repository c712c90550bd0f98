// How far each switch is from each other one, by routes that never go up after going down.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/manager/routing/switch_graph.hpp"

namespace ibtwin::manager {

/// Up to 64 destination switches, which are searched together: one for each bit of a BatchMask.
using Batch = std::span<const std::uint32_t>;
using BatchMask = std::uint64_t;
inline constexpr std::size_t batch_size = 64;

/// Switches are numbered as in the SwitchGraph that each method takes.
class Distances {
 public:
  /// What a search has found out about one switch.
  struct Findings {
    /// The destinations to which its distance is not what it was before.
    BatchMask changed = 0;
    /// Those to which it is not the distance to the destination before them in the batch.
    BatchMask unlike_previous = 0;
  };
  using Exits = std::array<PortNumber, max_ports>;

  void resize(std::uint32_t switches);
  /// Computes the distances from all switches to those of the batch. The result is by switch.
  std::vector<Findings> search(const SwitchGraph& graph, Batch batch);

  /// Whether the distance still follows from those of the switch's neighbours. If that holds at
  /// every switch whose links have changed, all distances to the destination are still right.
  [[nodiscard]] bool holds(const SwitchGraph& graph, std::uint32_t at,
                           std::uint32_t destination) const;
  /// The ports by which the shortest routes leave. They are kept in `buffer`.
  std::span<const PortNumber> exits(const SwitchGraph& graph, std::uint32_t at,
                                    std::uint32_t destination, Exits& buffer) const;

 private:
  /// Twice the hops, plus 1 if every shortest route goes only down. A table cannot tell where a
  /// packet came from, so only such a switch may be reached by going down.
  using Code = std::uint16_t;
  static constexpr unsigned only_down = 1;

  [[nodiscard]] const Code* codes_to(std::uint32_t destination) const {
    return &codes_[destination * switches_];
  }

  std::size_t switches_ = 0;
  std::vector<Code> codes_;
};

}  // namespace ibtwin::manager
