// The I/O-free layers, put together.
#pragma once

#include <optional>

#include "sim/firmware/agents.hpp"
#include "sim/host/kernel.hpp"
#include "sim/manager/manager.hpp"

namespace ibtwin::simulation {

struct Simulation {
  /// Applies the settings, counters and tables that the topology carries. Throws Error.
  explicit Simulation(topology::Topology described);

  /// Brings the fabric up, from the ports that OpenSM would run on unless the options name others.
  /// Tables that came with the topology stay until the fabric changes.
  void start_manager(manager::Options options = {});

  topology::Topology topology;
  topology::Hosts hosts{topology};
  fabric::Fabric fabric{topology};
  firmware::Agents agents{fabric};
  host::Kernel kernel{topology, hosts, fabric};
  std::optional<manager::Manager> manager;
};

/// A port in each subnet to run an SM on: the default host's if it has one there.
std::vector<topology::End> manager_ports(const topology::Topology& topology,
                                         const topology::Hosts& hosts);

}  // namespace ibtwin::simulation
