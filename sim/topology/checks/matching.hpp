// Which node of one topology is which node of another.
#pragma once

#include <optional>
#include <vector>

#include "sim/topology/hosts.hpp"

namespace ibtwin::topology {

/// A topology with the names of its nodes. The topology must outlive it.
struct NamedTopology {
  explicit NamedTopology(const Topology& described) : topology(described), hosts(described) {}

  const Topology& topology;
  const Hosts hosts;
};

struct Matching {
  /// By the NodeIds of the old topology, and of the new one.
  std::vector<std::optional<NodeId>> in_new;
  std::vector<std::optional<NodeId>> in_old;
  /// Nodes of the new topology that stand in for a node with another GUID.
  std::vector<NodeId> replacements;
};

/// By GUID, then by name, and then by where the cables lead. The last is for switches, and for
/// adapters that have no name. Default GUIDs follow the order of a file, and so tell little.
Matching match_nodes(const NamedTopology& old, const NamedTopology& fresh);

}  // namespace ibtwin::topology
