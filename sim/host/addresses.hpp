// The network interfaces of simulated hosts, and their IP addresses.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sim/host/kernel.hpp"

namespace ibtwin::host {

/// In host order. All lie in 127.16.0.0/12, within the loopback range, so that the TCP connection
/// over which two verbs programs exchange their QP numbers works, and never leaves the machine.
enum class IpAddress : std::uint32_t {};

inline constexpr std::uint32_t fabric_network = 0x7f10'0000;
inline constexpr unsigned fabric_prefix_length = 12;

constexpr bool is_in_fabric_network(IpAddress address) {
  return (raw(address) ^ fabric_network) >> (32 - fabric_prefix_length) == 0;
}

std::string text_of(IpAddress address);

/// What IPoIB, or the Ethernet driver, makes of an adapter's port. It carries no packets.
struct Interface {
  HostId host{};
  DevicePort port;
  /// The N of ibN or ethN.
  unsigned number = 0;

  [[nodiscard]] std::string name() const;
  /// Far above those of the machine's own interfaces.
  [[nodiscard]] unsigned index() const {
    return 1'000'000 + 2 * number + (port.is_ethernet ? 1 : 0);
  }
  [[nodiscard]] unsigned mtu() const { return port.is_ethernet ? 1500 : 2044; }
  /// A virtual function has none.
  [[nodiscard]] std::optional<IpAddress> address() const;
  [[nodiscard]] std::vector<std::uint8_t> link_address(const fabric::Fabric& fabric) const;
  [[nodiscard]] std::vector<std::uint8_t> link_broadcast() const;
};

/// Those of the devices that are present. The others keep their numbers free.
std::vector<Interface> interfaces_of(const Kernel& kernel, HostId host);
/// That of the adapter itself, and not of a virtual function.
std::optional<Interface> interface_at(const Kernel& kernel, fabric::PortId port);
std::optional<Interface> interface_with(const Kernel& kernel, IpAddress address);

/// It stays the same while the adapter is absent. Empty unless it is an adapter's port.
std::optional<IpAddress> address_of(const Kernel& kernel, fabric::PortId port);
/// That of the host's first InfiniBand port with a cable, or else of its first port.
std::optional<IpAddress> address_of(const Kernel& kernel, HostId host);
/// Empty if no host with an adapter has the name.
std::optional<IpAddress> resolve_host_name(const Kernel& kernel, std::string_view name);

}  // namespace ibtwin::host
