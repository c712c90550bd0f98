// Finds nodes and ports by the names that users type, and names them in output.
#pragma once

#include <string>

#include "sim/fabric/fabric.hpp"
#include "sim/topology/hosts.hpp"

namespace ibtwin::inspect {

/// Lookups throw Error, with the nearest names. Any name that it prints can be looked up again.
class Names {
 public:
  Names(const topology::Topology& topology, const topology::Hosts& hosts,
        const fabric::Fabric& fabric)
      : topology_(topology), hosts_(hosts), fabric_(fabric) {}

  /// By any name that Hosts::find_node takes, or by a GUID that a fault has given it.
  /// A host's name gives its first device.
  [[nodiscard]] NodeId node(const std::string& name) const;
  /// NODE:PORT. A node alone gives port 0 of a switch, and otherwise its first cabled port.
  [[nodiscard]] fabric::PortId port(const std::string& name) const;
  /// The port with the LID and the agents: port 0 for any port of a switch.
  [[nodiscard]] fabric::PortId end_port(const std::string& name) const {
    return fabric_.end_port(port(name));
  }
  /// A port that has a cable, and the lower of that cable's two ports.
  [[nodiscard]] fabric::PortId cabled_port(const std::string& name) const;
  [[nodiscard]] fabric::PortId cable(const std::string& name) const;
  void check_cabled(fabric::PortId id) const;
  /// By any name of one of its nodes. The empty name gives the default host.
  [[nodiscard]] HostId host(const std::string& name) const;

  /// The host's name, or HOST/DEVICE for all but a host's first adapter.
  [[nodiscard]] std::string of(NodeId node) const;
  [[nodiscard]] std::string of(fabric::PortId port) const;

  /// Names for stored files: a node's id stays when its description or its GUID changes.
  [[nodiscard]] const std::string& id_of(NodeId node) const { return topology_.node(node).id; }
  [[nodiscard]] std::string id_of(fabric::PortId port) const;
  [[nodiscard]] std::string id_of(HostId host) const {
    return id_of(hosts_[host].devices.front().node);
  }

  [[nodiscard]] const fabric::Fabric& fabric() const { return fabric_; }
  [[nodiscard]] const topology::Hosts& hosts() const { return hosts_; }

 private:
  [[nodiscard]] std::optional<NodeId> by_guid(std::string digits) const;

  const topology::Topology& topology_;
  const topology::Hosts& hosts_;
  const fabric::Fabric& fabric_;
};

}  // namespace ibtwin::inspect
