// The I/O-free layers, put together.
#pragma once

#include <optional>

#include "sim/faults/active_faults.hpp"
#include "sim/firmware/agents.hpp"
#include "sim/host/kernel.hpp"
#include "sim/manager/manager.hpp"

namespace ibtwin::simulation {

struct Simulation {
  /// Applies the settings, counters and tables that the topology carries, or a snapshot's state and
  /// faults. Without a seed it takes a snapshot's own, or 0. Throws Error.
  explicit Simulation(topology::Topology described, std::optional<std::uint64_t> seed = {});

  /// Brings the fabric up, from the ports that OpenSM would run on unless the options name others.
  /// Tables that came with the topology stay until the fabric changes.
  void start_manager(manager::Options options = {});

  topology::Topology topology;
  topology::Hosts hosts{topology};
  fabric::Fabric fabric{topology};
  firmware::Agents agents{fabric};
  host::Kernel kernel{topology, hosts, fabric};
  inspect::Names names{topology, hosts, fabric};
  faults::Cabling cabling{topology, hosts, fabric};
  faults::ActiveFaults faults{cabling, kernel, names};
  std::optional<manager::Manager> manager;
  /// Whether it started from a snapshot.
  bool is_restored = false;
};

enum class ManagerKind : std::uint8_t { built_in, opensm };

/// A port in each subnet to run an SM on: the default host's if it has one there.
std::vector<topology::End> manager_ports(const topology::Topology& topology,
                                         const topology::Hosts& hosts, ManagerKind kind);

}  // namespace ibtwin::simulation
