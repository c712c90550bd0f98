// What simulated hosts must know of the real machine, among whose own devices theirs appear.
#pragma once

#include <map>
#include <string>

#include "sim/topology/topology.hpp"

namespace ibtwin::host {

struct Machine {
  /// As sysfs spells them.
  struct Cpus {
    std::string mask = "1";
    std::string list = "0";
  };

  /// It has no PCI device in this domain or the next 255.
  unsigned free_pci_domain = 0x1b00;
  /// It has no network interface ibN or ethN with these numbers or higher ones.
  unsigned first_free_ib = 0;
  unsigned first_free_eth = 0;
  Cpus all_cpus;
  std::map<int, Cpus> numa_nodes;

  /// A kernel without NUMA says -1.
  [[nodiscard]] int numa_node_of(const topology::Node& adapter) const {
    if (adapter.numa_node) return static_cast<int>(*adapter.numa_node);
    return numa_nodes.empty() ? -1 : numa_nodes.begin()->first;
  }

  /// Programs bind themselves to these, so a node that the machine lacks has all its CPUs.
  [[nodiscard]] const Cpus& cpus_of(int numa_node) const {
    const auto found = numa_nodes.find(numa_node);
    return found == numa_nodes.end() ? all_cpus : found->second;
  }
};

}  // namespace ibtwin::host
