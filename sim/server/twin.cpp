#include "ibtwin/server/twin.hpp"

#include <fmt/core.h>

namespace ibtwin::server {
namespace {

Simulation& managed(Simulation& simulation, Sm sm) {
  if (sm == Sm::builtin) simulation.start_manager();
  return simulation;
}

}  // namespace

Twin::Twin(topology::Topology topology, std::filesystem::path shim, Sm sm,
           const std::string& socket_path)
    : shim_(std::move(shim)),
      simulation_(std::move(topology)),
      listener_(socket_path.empty() ? directory_.path() / "socket"
                                    : std::filesystem::absolute(socket_path)),
      server_(managed(simulation_, sm), listener_, directory_.path() / "trees") {}

Seat Twin::seat(const std::string& host) const {
  static_cast<void>(simulation_.hosts.find(host));
  return {.shim = shim_, .socket = socket_path(), .host = host};
}

void Twin::start_opensm() {
  constexpr std::size_t max_managers = 64;
  const std::vector<topology::End> ports = manager_ports(topology(), simulation_.hosts);
  if (ports.empty()) throw Error("the topology has no link for OpenSM to manage; use --sm none");
  if (ports.size() > max_managers) {
    throw Error(fmt::format(
        "the topology has {} subnets, and at most {} OpenSMs are started; use --sm none",
        ports.size(), max_managers));
  }
  for (const topology::End port : ports) {
    managers_.emplace_back(seat(topology().node(port.node).id), topology().port(port).guid,
                           directory_.path() / fmt::format("opensm{}", managers_.size()));
  }
}

}  // namespace ibtwin::server
