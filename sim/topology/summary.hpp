// Counts and measures that describe a topology.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "sim/topology/structure.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

struct Summary {
  std::size_t switches = 0;
  std::size_t hcas = 0;
  std::size_t routers = 0;
  std::size_t links = 0;
  /// Machines with at least one adapter. An aggregation node is part of a switch.
  std::size_t hosts = 0;
  /// Sets of ports that can reach each other. Adapters and routers join none.
  std::size_t subnets = 0;
  std::map<std::string, std::size_t> links_by_rate;
  std::string default_host;
  std::optional<std::size_t> diameter;
  WeakPoints weak_points;
  /// Hosts whose cables all lead to one node.
  std::size_t single_homed_hosts = 0;
};

Summary summarize(const Topology& topology);

}  // namespace ibtwin::topology
