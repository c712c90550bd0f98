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

  /// By id, description, GUID or HOST/DEVICE. A host's name gives its first device.
  [[nodiscard]] NodeId node(const std::string& name) const;
  /// NODE:PORT. A node alone gives port 0 of a switch, and otherwise its first cabled port.
  [[nodiscard]] fabric::PortId port(const std::string& name) const;
  /// The same, for a port that has a cable.
  [[nodiscard]] fabric::PortId cabled_port(const std::string& name) const;

  /// The host's name, or HOST/DEVICE for all but a host's first adapter.
  [[nodiscard]] std::string of(NodeId node) const;
  [[nodiscard]] std::string of(fabric::PortId port) const;

 private:
  const topology::Topology& topology_;
  const topology::Hosts& hosts_;
  const fabric::Fabric& fabric_;
};

}  // namespace ibtwin::inspect
