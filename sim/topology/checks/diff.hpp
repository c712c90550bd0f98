// How the cabling of one topology differs from that of another.
#pragma once

#include <cstddef>
#include <vector>

#include "sim/topology/checks/matching.hpp"

namespace ibtwin::topology {

/// The links to aggregation nodes are no cables, and are never compared.
struct Diff {
  /// A cable in each topology. Their ends `one` are the same port.
  struct Change {
    Link old;
    Link fresh;
  };

  Matching matching;
  /// Of the old topology.
  std::vector<Link> missing;
  std::vector<NodeId> missing_nodes;
  /// Of the new topology.
  std::vector<Link> added;
  std::vector<NodeId> added_nodes;
  /// One end has stayed.
  std::vector<Change> moved;
  std::vector<Change> slower;
  std::size_t unchanged = 0;
  /// Links inside a director whose inside only one of the two describes.
  std::size_t not_compared = 0;

  [[nodiscard]] bool has_changed_cables() const {
    return !missing.empty() || !added.empty() || !moved.empty() || !slower.empty();
  }
};

Diff diff(const NamedTopology& old, const NamedTopology& fresh);

}  // namespace ibtwin::topology
