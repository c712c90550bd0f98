// The ports of a host's devices, numbered as Linux numbers their umad and issm files.
#pragma once

#include <vector>

#include "sim/fabric/fabric.hpp"
#include "sim/topology/hosts.hpp"

namespace ibtwin::host {

struct DevicePort {
  const topology::Device* device = nullptr;
  PortNumber number{};
  fabric::PortId id = fabric::PortId::none;
  bool is_ethernet = false;

  [[nodiscard]] bool has(QpNumber qp) const {
    using Part = topology::Device::Part;
    return qp == QpNumber::smi ? !is_ethernet && device->part != Part::gsi
                               : device->part != Part::smi;
  }
};

/// What Linux shows, which is not always what PortInfo has.
std::uint32_t capability_mask(const fabric::Port& port, const DevicePort& place);

std::vector<DevicePort> device_ports(const topology::Topology& topology,
                                     const fabric::Fabric& fabric, const topology::Host& host);

}  // namespace ibtwin::host
