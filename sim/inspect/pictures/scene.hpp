// What a picture of a fabric shows, before anything has a place.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "sim/inspect/names.hpp"

namespace ibtwin::inspect {

struct Scene {
  /// From good to bad. A line that stands for several cables shows the worst.
  enum class Health : std::uint8_t { active, errors, slow, init, down };

  struct Node {
    NodeId id{};
    NodeType type = NodeType::adapter;
    /// What commands call it.
    std::string name;
    /// Short enough to draw.
    std::string label;
    std::string description;
    bool powered = true;
  };

  struct Cable {
    /// Both index `nodes`.
    std::size_t one = 0;
    std::size_t other = 0;
    fabric::PortId port = fabric::PortId::none;
    std::string title;
    Health health = Health::active;
    /// What both ends could do.
    Rate best_rate;
  };

  std::vector<Node> nodes;
  std::vector<Cable> cables;
  /// Without it the cables have no state.
  bool is_live = false;
};

inline constexpr std::size_t max_drawn_nodes = 100'000;

/// Both throw Error for more than max_drawn_nodes.
Scene scene_of(const topology::Topology& topology);
Scene scene_of(const topology::Topology& topology, const fabric::Fabric& fabric, const Names& names,
               const std::set<NodeId>& left_out);

struct ErrorCount {
  std::string_view counter;
  std::uint64_t value = 0;
};

/// The error counters of PortCounters that are not zero, named as in sysfs.
std::vector<ErrorCount> error_counts(const fabric::Port& port);

}  // namespace ibtwin::inspect
