// The I/O-free layers, put together.
#pragma once

#include "ibtwin/firmware/agents.hpp"
#include "ibtwin/host/kernel.hpp"

namespace ibtwin::server {

struct Simulation {
  explicit Simulation(topology::Topology described) : topology(std::move(described)) {}

  const topology::Topology topology;
  const topology::Hosts hosts{topology};
  fabric::Fabric fabric{topology};
  firmware::Agents agents{fabric};
  host::Kernel kernel{topology, hosts, fabric};
};

}  // namespace ibtwin::server
