// A generated fabric while it is being laid out. Ports are taken in the order they are asked for.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

/// Nodes that were added together.
struct NodeRow {
  unsigned first = 0;
  unsigned count = 0;

  NodeId operator[](std::uint64_t index) const { return static_cast<NodeId>(first + index); }
};

class Plan {
 public:
  /// Hosts come before switches, so that host0 is the first node and the default host.
  struct Size {
    std::uint64_t hosts = 0;
    std::uint64_t adapters_per_host = 1;
    std::uint64_t switches = 0;
    /// The number of cables that `join` will lay.
    std::uint64_t cables = 0;
  };

  explicit Plan(std::uint64_t seed) : random_(seed) {}

  /// Comes first. Adds the hosts, or throws Error if the whole would pass a limit.
  void start(const Size& size);
  NodeRow add_switches(std::string_view prefix, std::uint64_t count);
  [[nodiscard]] NodeId adapter(std::uint64_t host, std::uint64_t index) const {
    return static_cast<NodeId>(host * adapters_per_host_ + index);
  }

  /// Lays a cable that is never missing.
  void attach(NodeId adapter, NodeId leaf);
  void join(NodeId one, NodeId other, std::uint64_t cables = 1);
  /// Passes over a port, so that the same number faces the same way on every switch.
  PortNumber take_port(NodeId node);
  void join(End one, End other) { cables_.push_back({one, other}); }
  /// Leaves out cables of `join`, chosen by the seed, but none that would split the fabric.
  void lose_cables(std::uint64_t count);

  /// A random number below `limit`. It uses no std distribution, since their results differ between
  /// standard libraries.
  std::uint64_t draw(std::uint64_t limit) { return random_() % limit; }

  /// With `switch_ports` 0, switches of one row all get as many ports as the fullest needs.
  [[nodiscard]] Topology build(Rate rate, unsigned switch_ports) const;

 private:
  struct Planned {
    std::string id;
    std::string description;
    unsigned used_ports = 0;
  };

  std::mt19937_64 random_;
  std::uint64_t adapters_per_host_ = 1;
  std::vector<Planned> nodes_;
  NodeRow adapters_;
  std::vector<NodeRow> switch_rows_;
  std::vector<Link> host_cables_;
  std::vector<Link> cables_;
};

}  // namespace ibtwin::topology
