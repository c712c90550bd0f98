// Cables and power: what a technician can do to a fabric.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "sim/fabric/fabric.hpp"
#include "sim/topology/hosts.hpp"

namespace ibtwin::faults {

/// A cable carries a link while nothing has pulled it and both its nodes have power.
class Cabling {
 public:
  Cabling(topology::Topology& topology, topology::Hosts& hosts, fabric::Fabric& fabric)
      : topology_(topology), hosts_(hosts), fabric_(fabric) {}

  /// Called when a host has gained or lost a device. It must not throw.
  std::function<void(HostId)> on_devices_changed = [](HostId) {};

  /// The lower of a cable's two ports, which stands for it.
  [[nodiscard]] fabric::PortId cable_of(fabric::PortId port) const {
    return std::min(port, fabric_[port].peer);
  }

  /// Pulls nest: the cable is back after as many pushes.
  void pull(fabric::PortId cable);
  void push(fabric::PortId cable);
  /// Takes the link down and lets it train again.
  void bounce(fabric::PortId port);

  /// Replaces a cable that a file showed below the rate of its ports.
  void clear_limit(fabric::PortId port);

  /// These nest too. A node that gets its power back boots.
  void cut_power(NodeId node);
  void restore_power(NodeId node);
  /// Counts as a cut, for a node that a snapshot shows without power. True for the first.
  bool mark_off(NodeId node);

  /// These three throw Error, and have then changed nothing. For the first, see
  /// Topology::configure.
  void configure(NodeId node, const topology::Node& wanted);
  NodeId add(const topology::Node& node);
  void connect(fabric::PortId one, fabric::PortId other);
  /// For a cable that has been pulled once. See ActiveFaults::disconnect.
  void disconnect(fabric::PortId port);

  [[nodiscard]] const topology::Topology& topology() const { return topology_; }
  [[nodiscard]] topology::End end_of(fabric::PortId port) const {
    return {fabric_[port].node, fabric_[port].number};
  }

  /// Nodes that `remove-node` has taken out. Lists leave them out.
  std::set<NodeId> removed;

 private:
  void update(fabric::PortId port);
  void update(NodeId node);

  topology::Topology& topology_;
  topology::Hosts& hosts_;
  fabric::Fabric& fabric_;
  std::map<fabric::PortId, unsigned> pulls_;
  std::map<NodeId, unsigned> cuts_;
};

}  // namespace ibtwin::faults
