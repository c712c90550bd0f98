// What an outage does to the cabling, whatever the routing.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "sim/topology/hosts.hpp"

namespace ibtwin::fabric {
class Fabric;
}

namespace ibtwin::what_if {

using topology::End;

struct Outage {
  std::vector<NodeId> nodes;
  /// Either end names a cable.
  std::vector<End> cables;
};

Outage operator+(Outage one, const Outage& other);

/// The capacity of the hosts on a leaf or in a pod, over that of the cables that lead out of it.
struct Oversubscription {
  double ratio = 0;
  /// The leaf, or one of the pod's highest switches.
  NodeId node{};
  bool is_pod = false;
};

/// A subnet may fall into parts. The one with the most ports is kept, and the others are cut off.
struct Damage {
  struct Host {
    std::vector<End> ports_lost;
    unsigned ports_left = 0;
  };

  std::vector<topology::Link> cables_lost;
  std::size_t switch_cables_lost = 0;
  /// A fraction.
  double switch_capacity_lost = 0;
  /// Only those that lose a port.
  std::map<HostId, Host> hosts;
  /// The ports of adapters and routers that are kept, in rising order.
  std::vector<End> ports;
  /// The same for port 0 of switches.
  std::vector<End> switches;
  std::optional<Oversubscription> worst;

  [[nodiscard]] bool keeps(End end_port) const;
  [[nodiscard]] std::vector<HostId> hosts_lost() const;
};

/// A copy of a fabric's cables and their states. Aggregation nodes are left out.
class CableMap {
 public:
  CableMap(topology::Topology described, const fabric::Fabric& fabric);

  [[nodiscard]] Damage damage(const Outage& outage) const;

  // These leave out what is down or cut off from the start.
  [[nodiscard]] std::vector<topology::Link> cables() const;
  [[nodiscard]] std::size_t switch_cable_count() const;
  [[nodiscard]] std::size_t host_count() const;

  /// Whether cables join the two end ports, in whatever state.
  [[nodiscard]] bool share_subnet(End one, End other) const;

  const topology::Topology topology;
  const topology::Hosts hosts{topology};

 private:
  /// A switch, or a cabled port of any other node.
  struct Vertex {
    End end;
    bool is_switch = false;
    unsigned tier = 0;
    std::size_t subnet = 0;
  };

  struct Cable {
    topology::Link link;
    /// Both index `vertices_`.
    std::size_t one = 0;
    std::size_t other = 0;
    std::uint64_t capacity = 0;
  };

  [[nodiscard]] std::size_t vertex_at(End end) const;
  [[nodiscard]] bool joins_switches(const Cable& cable) const {
    return vertices_[cable.one].is_switch && vertices_[cable.other].is_switch;
  }
  /// By vertex.
  [[nodiscard]] std::vector<bool> largest_parts(const std::vector<Cable>& working) const;
  [[nodiscard]] std::optional<Oversubscription> worst_of_tier(const std::vector<Cable>& working,
                                                              unsigned tier) const;
  void count_ports(const std::vector<bool>& is_kept, Damage& damage) const;

  /// In the order of their ends.
  std::vector<Vertex> vertices_;
  /// Those that are up.
  std::vector<Cable> cables_;
  std::vector<bool> is_kept_at_start_;
  unsigned top_tier_ = 0;
};

}  // namespace ibtwin::what_if
