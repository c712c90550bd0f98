#include "ibtwin/server/simulation.hpp"

#include "ibtwin/fabric/presets.hpp"
#include "ibtwin/inspect/snapshot.hpp"
#include "ibtwin/server/opensm.hpp"

namespace ibtwin::server {

Simulation::Simulation(topology::Topology described) : topology(std::move(described)) {
  fabric::apply_presets(fabric, topology);
}

void Simulation::start_manager(manager::Options options) {
  if (options.ports.empty()) {
    for (const topology::End end : manager_ports(topology, hosts)) {
      options.ports.push_back(fabric[end.node].port(end.port));
    }
  }
  options.keep_tables =
      options.keep_tables || fabric::has_preset_tables(topology) || inspect::is_snapshot(topology);
  manager.emplace(kernel, options);
}

}  // namespace ibtwin::server
