#include "sim/host/addresses.hpp"

#include <fmt/format.h>

#include "sim/topology/device_model.hpp"

namespace ibtwin::host {
namespace {

IpAddress address_by_number(fabric::PortId port) {
  return IpAddress{fabric_network + 1 + raw(port)};
}

bool has_interfaces(const Kernel& kernel, NodeId id) {
  const topology::Node& node = kernel.topology().node(id);
  return node.type == NodeType::adapter && !is_aggregation_node(node);
}

/// The lowest `count` bytes, with the highest first.
void append_bytes(std::vector<std::uint8_t>& bytes, std::uint64_t value, unsigned count) {
  for (unsigned byte = count; byte-- > 0;)
    bytes.push_back(static_cast<std::uint8_t>(value >> (8 * byte)));
}

/// RFC 4391: a byte of flags, the number of a QP, and a GID.
std::vector<std::uint8_t> ipoib_address(std::uint32_t qp, const Gid& gid) {
  std::vector<std::uint8_t> bytes;
  append_bytes(bytes, qp, 4);
  append_bytes(bytes, gid.prefix, 8);
  append_bytes(bytes, raw(gid.guid), 8);
  return bytes;
}

}  // namespace

std::string text_of(IpAddress address) {
  const std::uint32_t value = raw(address);
  return fmt::format("{}.{}.{}.{}", value >> 24U, value >> 16U & 0xffU, value >> 8U & 0xffU,
                     value & 0xffU);
}

std::string Interface::name() const {
  return fmt::format("{}{}", port.is_ethernet ? "eth" : "ib", number);
}

std::optional<IpAddress> Interface::address() const {
  if (port.device->part == topology::Device::Part::virtual_function) return std::nullopt;
  return address_by_number(port.id);
}

std::vector<std::uint8_t> Interface::link_address(const fabric::Fabric& fabric) const {
  constexpr std::uint32_t ipoib_qp = 0x48;
  const Gid gid = gid_of(fabric, port, 0);
  if (!port.is_ethernet) return ipoib_address(ipoib_qp, gid);
  // A GUID is the card's MAC address with two more bytes in its middle.
  std::vector<std::uint8_t> bytes;
  append_bytes(bytes, raw(gid.guid) >> 40U, 3);
  append_bytes(bytes, raw(gid.guid), 3);
  return bytes;
}

std::vector<std::uint8_t> Interface::link_broadcast() const {
  if (port.is_ethernet) return {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
  return ipoib_address(0xff'ffff, {.prefix = 0xff12'401b'ffff'0000, .guid = Guid{0xffff'ffff}});
}

std::vector<Interface> interfaces_of(const Kernel& kernel, HostId host) {
  std::vector<Interface> interfaces;
  unsigned next_ib = kernel.machine.first_free_ib;
  unsigned next_eth = kernel.machine.first_free_eth;
  for (const DevicePort& port : kernel.ports(host)) {
    if (!has_interfaces(kernel, port.device->node) || !port.has(QpNumber::gsi)) continue;
    const unsigned number = (port.is_ethernet ? next_eth : next_ib)++;
    if (is_present(kernel.fabric(), *port.device))
      interfaces.push_back({.host = host, .port = port, .number = number});
  }
  return interfaces;
}

std::optional<Interface> interface_at(const Kernel& kernel, fabric::PortId port) {
  const HostId host = kernel.hosts().host_of(kernel.fabric()[port].node);
  for (const Interface& interface : interfaces_of(kernel, host)) {
    if (interface.port.id == port && interface.address()) return interface;
  }
  return std::nullopt;
}

std::optional<Interface> interface_with(const Kernel& kernel, IpAddress address) {
  const fabric::Fabric& fabric = kernel.fabric();
  const fabric::Node& last = fabric[static_cast<NodeId>(fabric.node_count() - 1)];
  const fabric::PortId port{raw(address) - raw(address_by_number({}))};
  if (port > last.port(port_number(last.port_count))) return std::nullopt;
  return interface_at(kernel, port);
}

std::optional<IpAddress> address_of(const Kernel& kernel, fabric::PortId port) {
  if (!has_interfaces(kernel, kernel.fabric()[port].node)) return std::nullopt;
  return address_by_number(port);
}

std::optional<IpAddress> address_of(const Kernel& kernel, HostId host) {
  const std::vector<DevicePort> ports = kernel.ports(host);
  const auto cabled = std::ranges::find_if(ports, [&](const DevicePort& port) {
    return !port.is_ethernet && kernel.fabric()[port.id].peer != fabric::PortId::none;
  });
  if (ports.empty()) return std::nullopt;
  return address_of(kernel, (cabled == ports.end() ? ports.front() : *cabled).id);
}

std::optional<IpAddress> resolve_host_name(const Kernel& kernel, std::string_view name) {
  for (std::uint32_t index = 0; index < kernel.hosts().size(); ++index) {
    if (kernel.hosts()[HostId{index}].name != name) continue;
    if (const auto address = address_of(kernel, HostId{index})) return address;
  }
  return std::nullopt;
}

}  // namespace ibtwin::host
