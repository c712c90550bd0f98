// The switches of a subnet and the links between them, as flat arrays.
#pragma once

#include <span>
#include <vector>

#include "sim/manager/sm/discovery.hpp"

namespace ibtwin::manager {

/// Switches are numbered as in Discovered::switches.
class SwitchGraph {
 public:
  struct Edge {
    std::uint32_t neighbour = 0;
    /// The slot of the port at the other end.
    std::uint32_t far_slot = 0;
    PortNumber exit{};
    /// How many other edges to the same neighbour come before it.
    std::uint8_t parallel = 0;
  };

  SwitchGraph(const fabric::Fabric& fabric, const Discovered& found, Links links);

  [[nodiscard]] std::uint32_t size() const { return first_slots_.size() - 1; }
  /// One edge to each neighbour in rising order, then each second edge, and so on.
  [[nodiscard]] std::span<const Edge> edges(std::uint32_t index) const {
    return std::span(edges_).subspan(first_edges_[index],
                                     first_edges_[index + 1] - first_edges_[index]);
  }
  /// Slots number the ports of all switches.
  [[nodiscard]] std::uint32_t slot(std::uint32_t index, PortNumber port) const {
    return first_slots_[index] + raw(port);
  }
  [[nodiscard]] std::uint32_t slot_count() const { return first_slots_.back(); }

 private:
  std::vector<Edge> edges_;
  std::vector<std::uint32_t> first_edges_{0};
  std::vector<std::uint32_t> first_slots_{0};
};

}  // namespace ibtwin::manager
