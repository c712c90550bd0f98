#include "ibtwin/server/simulation.hpp"

#include "ibtwin/server/opensm.hpp"

namespace ibtwin::server {

void Simulation::start_manager(manager::Options options) {
  if (options.ports.empty()) {
    for (const topology::End end : manager_ports(topology, hosts)) {
      options.ports.push_back(fabric[end.node].port(end.port));
    }
  }
  manager.emplace(kernel, options);
}

}  // namespace ibtwin::server
