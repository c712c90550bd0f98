// The Boost.Graph form of a topology. It is slow to compile: include it from source files only.
#pragma once

#include <array>
#include <boost/graph/adjacency_list.hpp>

#include "sim/topology/hash_index.hpp"
#include "sim/topology/presets.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

struct Graph {
  using Cabling = boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS, Node, Link>;

  std::optional<End>& peer(End end) { return peers[first_ports[raw(end.node)] + raw(end.port)]; }

  Cabling cabling;
  /// For all ports of all nodes, since an edge list would take a search for every port.
  std::vector<std::optional<End>> peers;
  /// Where each node's port 0 is in `peers`.
  std::vector<std::uint32_t> first_ports;
  HashIndex<std::string_view, NodeId> by_id;
  HashIndex<Guid, NodeId> by_node_guid;
  /// The first node that has a port with this GUID.
  HashIndex<Guid, NodeId> by_port_guid;
  std::optional<NodeId> origin;
  /// For adapters, switches and routers: no default GUID below these is free.
  std::array<std::uint64_t, 3> next_guids = first_guids;
  Presets presets;
};

}  // namespace ibtwin::topology
