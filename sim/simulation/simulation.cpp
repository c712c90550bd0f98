#include "sim/simulation/simulation.hpp"

#include <algorithm>

#include "sim/fabric/presets.hpp"
#include "sim/simulation/snapshot.hpp"
#include "sim/simulation/snapshot_upgrade.hpp"
#include "sim/topology/presets.hpp"
#include "sim/topology/subnets.hpp"

namespace ibtwin::simulation {
namespace {

/// OpenSM gives up when it meets a device with more than two ports, even on its way to another.
/// An SMI device has a port for each of four planes.
bool defeats_opensm(const topology::Topology& topology, const topology::Host& host) {
  return std::ranges::any_of(host.devices, [&](const topology::Device& device) {
    const topology::Node& node = topology.node(device.node);
    return !node.is_switch() && (node.port_count() > 2 || !node.smi_device.empty());
  });
}

}  // namespace

Simulation::Simulation(topology::Topology described, std::optional<std::uint64_t> seed)
    : topology(std::move(described)) {
  fabric::apply_presets(fabric, topology);
  is_restored = is_snapshot(topology);
  const SnapshotExtras saved = is_restored ? restore_snapshot(fabric, topology) : SnapshotExtras();
  std::string().swap(topology.presets().state);  // This frees its memory.
  faults.seed = seed.value_or(saved.seed);
  const Json list = Json::parse(saved.faults);
  faults.resume(saved.version == 1 ? upgrade_faults_of_version_1(list, names) : list);
}

void Simulation::start_manager(manager::Options options) {
  if (options.ports.empty()) {
    for (const topology::End end : manager_ports(topology, hosts, ManagerKind::built_in)) {
      options.ports.push_back(fabric[end.node].port(end.port));
    }
  }
  options.keep_tables = options.keep_tables || fabric::has_preset_tables(topology) || is_restored;
  manager.emplace(kernel, options);
}

std::vector<topology::End> manager_ports(const topology::Topology& topology,
                                         const topology::Hosts& hosts, ManagerKind kind) {
  const NodeId origin = hosts.default_node();
  const auto unfitness = [&](topology::End end) {
    const topology::Node& node = topology.node(end.node);
    // OpenSM wants both QPs on one device, and takes no router for its own node.
    const bool cannot =
        !node.smi_device.empty() || node.type == NodeType::router ||
        (kind == ManagerKind::opensm && defeats_opensm(topology, hosts[hosts.host_of(end.node)]));
    return std::tuple(cannot, hosts.host_of(end.node) != hosts.host_of(origin), end.node != origin,
                      node.is_switch());
  };
  std::vector<topology::End> ports;
  for (const auto& subnet : topology::subnets(topology)) {
    ports.push_back(std::ranges::min(subnet, {}, unfitness));
  }
  return ports;
}

}  // namespace ibtwin::simulation
