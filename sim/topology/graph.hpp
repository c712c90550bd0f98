// The Boost.Graph form of a topology. It is slow to compile: include it from source files only.
#pragma once

#include <array>
#include <boost/graph/adjacency_list.hpp>
#include <unordered_map>

#include "sim/topology/presets.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

struct Vertex {
  Node node;
  /// By port number, since an edge list would take a search for every port.
  std::vector<std::optional<End>> peers;
};

struct Graph {
  using Cabling = boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS, Vertex, Link>;

  Cabling cabling;
  std::unordered_map<std::string, NodeId> by_id;
  std::unordered_map<Guid, NodeId> by_node_guid;
  std::unordered_map<Guid, NodeId> by_port_guid;
  std::optional<NodeId> origin;
  std::size_t port_count = 0;
  /// For adapters, switches and routers: no default GUID below these is free.
  std::array<std::uint64_t, 3> next_guids = first_guids;
  Presets presets;
};

}  // namespace ibtwin::topology
