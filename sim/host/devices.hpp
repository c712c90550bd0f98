// A host's devices and their ports, as Linux sees them.
#pragma once

#include <vector>

#include "sim/fabric/fabric.hpp"
#include "sim/topology/hosts.hpp"

namespace ibtwin::host {

struct DevicePort {
  const topology::Device* device = nullptr;
  /// On an SMI device it counts the planes, four of which share a port of the fabric.
  PortNumber number{};
  fabric::PortId id = fabric::PortId::none;
  bool is_ethernet = false;

  [[nodiscard]] bool has(QpNumber qp) const {
    using Part = topology::Device::Part;
    if (qp != QpNumber::smi) return device->part != Part::smi;
    return !is_ethernet && (device->part == Part::whole || device->part == Part::smi);
  }
  [[nodiscard]] bool has_issm() const {
    using Part = topology::Device::Part;
    return device->part == Part::whole || device->part == Part::smi;
  }
};

/// In the order of their umad and issm files, also those of devices that are not present.
std::vector<DevicePort> device_ports(const topology::Topology& topology,
                                     const fabric::Fabric& fabric, const topology::Host& host);

/// False while its node is off, and for a virtual function that has been taken away.
bool is_present(const fabric::Fabric& fabric, const topology::Device& device);
/// Null for any other device.
const topology::VirtualFunction* virtual_function(const fabric::Fabric& fabric,
                                                  const topology::Device& device);

// What Linux shows, which is not always what NodeInfo and PortInfo have.

Guid node_guid_of(const fabric::Fabric& fabric, const topology::Device& device);
std::uint16_t device_id_of(const fabric::Fabric& fabric, const topology::Device& device);
std::uint32_t capability_mask(const fabric::Port& port, const DevicePort& place);
wire::PortState state_of(const fabric::Fabric& fabric, const DevicePort& place);
/// It may be 0xffff.
Lid lid_of(const fabric::Fabric& fabric, const DevicePort& place);
Gid gid_of(const fabric::Fabric& fabric, const DevicePort& place, unsigned index);

}  // namespace ibtwin::host
