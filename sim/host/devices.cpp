#include "sim/host/devices.hpp"

namespace ibtwin::host {

std::vector<DevicePort> device_ports(const topology::Topology& topology,
                                     const fabric::Fabric& fabric, const topology::Host& host) {
  std::vector<DevicePort> ports;
  for (const topology::Device& device : host.devices) {
    const fabric::Node& node = fabric[device.node];
    const unsigned last = node.is_switch() ? 0 : node.port_count;
    for (unsigned index = node.first_number(); index <= last; ++index) {
      const PortNumber number = port_number(index);
      ports.push_back({.device = &device,
                       .number = number,
                       .id = node.port(number),
                       .is_ethernet = topology.port({device.node, number}).is_ethernet});
    }
  }
  return ports;
}

}  // namespace ibtwin::host
