// Cables and power: what a technician can do to a fabric.
#pragma once

#include <map>
#include <set>

#include "sim/control/control.hpp"

namespace ibtwin::control {

/// A cable carries a link while nothing holds it out and both its nodes have power.
class Cabling {
 public:
  explicit Cabling(Control& control) : control_(control), fabric_(control.fabric) {}

  /// The lower of a cable's two ports, which stands for it.
  [[nodiscard]] fabric::PortId cable_of(fabric::PortId port) const {
    return std::min(port, fabric_[port].peer);
  }

  /// Pulls nest: the cable is back after as many pushes.
  void pull(fabric::PortId cable);
  void push(fabric::PortId cable);
  /// Takes the link down and lets it train again.
  void bounce(fabric::PortId port);

  /// These nest too. A node that gets its power back boots.
  void cut_power(NodeId node);
  void restore_power(NodeId node);

  NodeId add(const topology::Node& node);
  void connect(fabric::PortId one, fabric::PortId other);
  /// Ends the faults of the cable too.
  void disconnect(fabric::PortId port);

  /// Nodes that `remove-node` has taken out. Lists leave them out.
  std::set<NodeId> removed;
  /// The cables that each of them had, for a snapshot to remember.
  std::map<NodeId, std::vector<std::pair<fabric::PortId, fabric::PortId>>> removed_cables;

 private:
  void update(fabric::PortId port);
  void update(NodeId node);
  [[nodiscard]] topology::End end_of(fabric::PortId port) const {
    return {fabric_[port].node, fabric_[port].number};
  }

  Control& control_;
  fabric::Fabric& fabric_;
  std::map<fabric::PortId, unsigned> pulls_;
  std::map<NodeId, unsigned> cuts_;
};

}  // namespace ibtwin::control
