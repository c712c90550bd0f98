// Where a host's adapters sit on its PCI bus.
#pragma once

#include <map>
#include <vector>

#include "sim/host/sysfs/pci_function.hpp"

namespace ibtwin::host {

/// Each card has a root bus and a root port of its own, so that it can be on any NUMA node. Two
/// adapters with one system image GUID are the two functions of one card.
class PciBus {
 public:
  /// Adds the functions that are present to `sysfs`.
  PciBus(Sysfs& sysfs, const Kernel& kernel, HostId host);

  /// Switches, routers and aggregation nodes are on no bus.
  [[nodiscard]] bool has(const topology::Device& device) const;
  /// The directory of a present device's function, or /sys/devices/virtual.
  [[nodiscard]] Directory parent_of(const topology::Device& device) const;

 private:
  using Card = std::vector<NodeId>;

  [[nodiscard]] std::vector<Card> cards_of(HostId host) const;
  [[nodiscard]] PciFunction function_of(NodeId adapter, const Card& card) const;
  void add_card(const Card& card, unsigned slot);
  void add_virtual_functions(const Directory& root_port, NodeId adapter,
                             const PciFunction& physical);

  const Kernel& kernel_;
  Directory virtual_;
  /// By adapter. The physical function is first, and the virtual ones follow.
  std::map<NodeId, std::vector<Directory>> functions_;
};

}  // namespace ibtwin::host
