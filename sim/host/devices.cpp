#include "sim/host/devices.hpp"

namespace ibtwin::host {

std::uint32_t capability_mask(const fabric::Port& port, const DevicePort& place) {
  constexpr std::uint32_t communication_management = 0x1'0000;
  if (place.is_ethernet) return communication_management;
  // libibumad knows the GSI half of a split adapter by this bit.
  const std::uint32_t own = place.has(QpNumber::smi) ? 0 : wire::capability::sm_disabled;
  return port.info.get(wire::port_info::capability_mask) | own;
}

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
