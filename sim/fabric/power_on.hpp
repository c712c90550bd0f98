// The state in which nodes and ports start, before any link has trained.
#pragma once

#include "sim/fabric/node.hpp"
#include "sim/fabric/port.hpp"

namespace ibtwin::fabric {

Node initial_node(const topology::Node& described);

/// Makes the ports of one node. The topology must not change while this is in use.
class InitialPorts {
 public:
  InitialPorts(const topology::Topology& topology, NodeId id);

  Port operator[](PortNumber number) const;

 private:
  void set_end_port_fields(Port& port) const;

  const topology::Topology& topology_;
  NodeId id_;
  const topology::Node& described_;
  const topology::DeviceModel& model_;
  /// What the node's best cabled ports can do. Its uncabled ports claim the same.
  Rates best_;
  /// The part of PortInfo that all its ports have alike.
  wire::SmpData common_;
};

/// What an end port's PortInfo has as its LID before any SM has set it.
Lid unconfigured_lid(const topology::Topology& topology, topology::End end);

}  // namespace ibtwin::fabric
