// The switches of a subnet and the cables between them, with the directions of up*/down* routing.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/manager/sm/discovery.hpp"

namespace ibtwin::manager {

/// In a subnet that is shaped like a tree, the switches are ranked from one root, and a link leads
/// up if it leads to an earlier switch. Routes that never go up after going down have no credit
/// loop (Schroeder et al., Autonet, 1991).
///
/// The root is a leaf. Then every switch reaches every other, even spine to spine, and the order
/// that rank_switches() gives leaves a fat tree all its shortest routes between leaves.
class SwitchGraph {
 public:
  /// Outside a tree, a working link has the direction `either`.
  enum class Direction : std::uint8_t { dead, up, down, either };

  struct Edge {
    std::uint32_t neighbour = 0;
    PortNumber exit{};
    Direction direction = Direction::dead;

    bool operator==(const Edge&) const = default;
  };

  SwitchGraph() = default;
  /// It has all of `cabled`, so that a fault changes no switch's number or tier.
  SwitchGraph(const fabric::Fabric& fabric, const Discovered& cabled, const Discovered& found);

  /// Takes in the state of these links between switches. False if they split the subnet.
  bool update_links(const fabric::Fabric& fabric, std::span<const fabric::PortId> links);
  [[nodiscard]] bool has_cables_of(const SwitchGraph& other) const;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }
  [[nodiscard]] NodeId node(std::uint32_t index) const { return nodes_[index]; }
  /// It is size() for a node that is not in the graph.
  [[nodiscard]] std::uint32_t index_of(NodeId node) const;
  /// One edge to each neighbour in rising order, then each second edge, and so on.
  [[nodiscard]] std::span<const Edge> edges(std::uint32_t index) const {
    return {edges_.data() + first_edges_[index], edges_.data() + first_edges_[index + 1]};
  }

  /// The switches that the SM reaches, starting with the root.
  [[nodiscard]] std::span<const std::uint32_t> ranked() const { return ranked_; }
  [[nodiscard]] std::uint32_t rank(std::uint32_t index) const { return ranks_[index]; }
  [[nodiscard]] bool is_reached(std::uint32_t index) const {
    return index < size() && ranks_[index] != no_rank;
  }

  /// Leaves have tier 0, and so has every switch outside a tree.
  [[nodiscard]] unsigned tier(std::uint32_t index) const { return tiers_[index]; }
  /// Among how many switches like this one the tiers below divide the destinations.
  [[nodiscard]] std::uint32_t share(std::uint32_t index) const { return shares_[index]; }
  /// How many ports of hosts and routers are cabled to the switches.
  [[nodiscard]] std::uint32_t host_ports() const { return host_ports_; }

 private:
  static constexpr std::uint32_t no_rank = UINT32_MAX;

  std::span<Edge> writable_edges(std::uint32_t index) {
    return {edges_.data() + first_edges_[index], edges_.data() + first_edges_[index + 1]};
  }
  /// Gives the number of host ports on the switch.
  unsigned add_edges(const fabric::Fabric& fabric, NodeId id, bool is_reached);
  void find_tiers(const std::vector<unsigned>& host_ports);
  void rank_switches();
  void direct_links();

  std::vector<NodeId> nodes_;
  std::vector<Edge> edges_;
  std::vector<std::uint32_t> first_edges_{0};
  std::uint32_t host_ports_ = 0;
  bool is_tree_ = false;
  std::vector<unsigned> tiers_;
  std::vector<std::uint32_t> shares_;
  std::uint32_t root_ = 0;
  std::vector<std::uint32_t> ranked_;
  std::vector<std::uint32_t> ranks_;
};

}  // namespace ibtwin::manager
