// What a picture of a fabric shows, before anything has a place.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "sim/fabric/fabric.hpp"
#include "sim/topology/checks/diff.hpp"

namespace ibtwin::inspect {

/// Aggregation nodes are parts of their switches, and are not shown.
struct Scene {
  enum class Kind : std::uint8_t {
    /// The cables have no state.
    cabling,
    live,
    /// All that is there before a change or after it. `down` then means gone.
    change,
  };

  /// From good to bad. A line that stands for several cables shows the worst.
  enum class Health : std::uint8_t { active, added, errors, slow, init, down };

  struct Node {
    /// In its topology. That of a diff is the new one, unless the node has gone.
    NodeId id{};
    NodeType type = NodeType::adapter;
    /// What commands print, and a shorter name that they also take.
    std::string name;
    std::string label;
    std::string host;
    std::string description;
    std::string_view model;
    Guid guid = Guid::none;
    bool powered = true;
    bool is_added = false;
  };

  struct Cable {
    /// Both index `nodes`.
    std::size_t one = 0;
    std::size_t other = 0;
    PortNumber one_port{};
    PortNumber other_port{};
    Health health = Health::active;
    Rate rate;
    /// What its ports enable, what the links like it have, or what it had before a change.
    Rate best_rate;
  };

  Kind kind = Kind::cabling;
  std::vector<Node> nodes;
  std::vector<Cable> cables;
};

inline constexpr std::size_t max_drawn_nodes = 100'000;

/// All throw Error for more than max_drawn_nodes.
Scene scene_of(const topology::Topology& topology, const topology::Hosts& hosts,
               const std::set<NodeId>& left_out = {});
Scene live_scene(const topology::Topology& topology, const topology::Hosts& hosts,
                 const fabric::Fabric& fabric, const std::set<NodeId>& left_out);
/// A cable that has moved is one that has gone and one that is added.
Scene scene_of(const topology::Diff& diff, const topology::NamedTopology& old,
               const topology::NamedTopology& fresh);

struct ErrorCount {
  std::string_view counter;
  std::uint64_t value = 0;
};

/// The error counters of PortCounters that are not zero, named as in sysfs.
std::vector<ErrorCount> error_counts(const fabric::Port& port);

}  // namespace ibtwin::inspect
