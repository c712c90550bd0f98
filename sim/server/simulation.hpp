// The I/O-free layers, put together.
#pragma once

#include <optional>

#include "ibtwin/firmware/agents.hpp"
#include "ibtwin/host/kernel.hpp"
#include "ibtwin/manager/manager.hpp"

namespace ibtwin::server {

struct Simulation {
  explicit Simulation(topology::Topology described) : topology(std::move(described)) {}

  /// Brings the fabric up, from the ports that OpenSM would run on unless the options name others.
  void start_manager(manager::Options options = {});

  topology::Topology topology;
  topology::Hosts hosts{topology};
  fabric::Fabric fabric{topology};
  firmware::Agents agents{fabric};
  host::Kernel kernel{topology, hosts, fabric};
  std::optional<manager::Manager> manager;
};

}  // namespace ibtwin::server
