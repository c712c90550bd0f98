#include "sim/host/devices.hpp"

namespace ibtwin::host {
namespace {

bool is_held_down(const fabric::Fabric& fabric, const topology::Device& device) {
  const topology::VirtualFunction* function = virtual_function(fabric, device);
  return function != nullptr && function->is_down;
}

}  // namespace

std::vector<DevicePort> device_ports(const topology::Topology& topology,
                                     const fabric::Fabric& fabric, const topology::Host& host) {
  std::vector<DevicePort> ports;
  for (const topology::Device& device : host.devices) {
    const fabric::Node& node = fabric[device.node];
    const unsigned planes = device.part == topology::Device::Part::smi ? 4 : 1;
    // A port's number has only a byte.
    const unsigned last = node.is_switch() ? 0 : std::min(node.port_count * planes, max_ports);
    for (unsigned index = node.first_number(); index <= last; ++index) {
      const PortNumber number = port_number((index + planes - 1) / planes);
      ports.push_back({.device = &device,
                       .number = port_number(index),
                       .id = node.port(number),
                       .is_ethernet = topology.port({device.node, number}).is_ethernet});
    }
  }
  return ports;
}

const topology::VirtualFunction* virtual_function(const fabric::Fabric& fabric,
                                                  const topology::Device& device) {
  if (device.part != topology::Device::Part::virtual_function) return nullptr;
  const auto& functions = fabric[device.node].virtual_functions;
  return device.function < functions.size() ? &functions[device.function] : nullptr;
}

bool is_present(const fabric::Fabric& fabric, const topology::Device& device) {
  const bool is_virtual = device.part == topology::Device::Part::virtual_function;
  return !fabric.faults().is_off(device.node) &&
         (!is_virtual || virtual_function(fabric, device) != nullptr);
}

Guid node_guid_of(const fabric::Fabric& fabric, const topology::Device& device) {
  if (const auto* function = virtual_function(fabric, device)) return function->node_guid;
  return fabric[device.node].info.get(wire::node_info::node_guid);
}

std::uint16_t device_id_of(const fabric::Fabric& fabric, const topology::Device& device) {
  const fabric::Node& node = fabric[device.node];
  if (virtual_function(fabric, device) != nullptr) return node.model->pci.virtual_function;
  return static_cast<std::uint16_t>(node.info.get(wire::node_info::device_id));
}

std::uint32_t capability_mask(const fabric::Port& port, const DevicePort& place) {
  using wire::capability::communication_management;
  if (place.is_ethernet) return communication_management;
  const std::uint32_t mask = port.info.get(wire::port_info::capability_mask);
  if (!place.has(QpNumber::gsi)) return mask & ~communication_management;
  if (place.has(QpNumber::smi)) return mask;
  // libibumad knows the GSI half of a split adapter by this bit.
  return (mask & ~wire::capability::is_sm) | wire::capability::sm_disabled;
}

wire::PortState state_of(const fabric::Fabric& fabric, const DevicePort& place) {
  if (is_held_down(fabric, *place.device)) return wire::PortState::down;
  // No Ethernet is simulated, and such a port is always up.
  return place.is_ethernet ? wire::PortState::active : fabric[place.id].state();
}

Lid lid_of(const fabric::Fabric& fabric, const DevicePort& place) {
  if (!place.is_ethernet && is_held_down(fabric, *place.device)) return Lid::permissive;
  return fabric[place.id].info.get(wire::port_info::lid);
}

Gid gid_of(const fabric::Fabric& fabric, const DevicePort& place, unsigned index) {
  Gid gid = fabric[place.id].gid(index);
  if (const auto* function = virtual_function(fabric, *place.device))
    gid.guid = index == 0 ? function->port_guid : Guid::none;
  // An unused entry keeps the prefix only on InfiniBand.
  return place.is_ethernet && gid.guid == Guid::none ? Gid{} : gid;
}

}  // namespace ibtwin::host
