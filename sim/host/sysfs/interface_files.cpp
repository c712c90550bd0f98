// A port's network interface in /sys/class/net.
#include <fmt/format.h>
#include <net/if_arp.h>

#include "sim/host/sysfs/device_files.hpp"

namespace ibtwin::host {
namespace {

/// As in "fe:80".
std::string with_colons(const std::vector<std::uint8_t>& bytes) {
  std::string text;
  for (const std::uint8_t byte : bytes)
    text += fmt::format("{}{:02x}", text.empty() ? "" : ":", byte);
  return text;
}

}  // namespace

void add_interface(const Directory& parent, const fabric::Fabric& fabric,
                   const Interface& interface) {
  const DevicePort& port = interface.port;
  const std::string name = interface.name();
  const Directory directory = parent.add_class_device("net", name);
  directory.live("address",
                 [&fabric, interface] { return with_colons(interface.link_address(fabric)); });
  directory.fixed("addr_len", std::to_string(interface.link_broadcast().size()));
  directory.fixed("broadcast", with_colons(interface.link_broadcast()));
  directory.fixed("type", std::to_string(port.is_ethernet ? ARPHRD_ETHER : ARPHRD_INFINIBAND));
  directory.fixed("mtu", std::to_string(interface.mtu()));
  if (!port.is_ethernet) {
    directory.fixed("mode", "datagram");
    directory.fixed("pkey", "0xffff");
  }

  const unsigned index = interface.index();
  directory.fixed("ifindex", std::to_string(index));
  directory.fixed("iflink", std::to_string(index));
  directory.fixed("uevent", fmt::format("INTERFACE={}\nIFINDEX={}", name, index));
  directory.fixed("dev_port", std::to_string(raw(port.number) - 1));
  directory.fixed("dev_id", fmt::format("{:#x}", raw(port.number) - 1));
  directory.fixed("flags", "0x1003");  // Up, broadcast and multicast.
  directory.fixed("addr_assign_type", "0");

  const auto is_up = [&fabric, port] { return state_of(fabric, port) == wire::PortState::active; };
  directory.live("operstate", [is_up] { return is_up() ? "up" : "down"; });
  directory.live("carrier", [is_up] { return is_up() ? "1" : "0"; });
  directory.live("speed", [&live = fabric[port.id], is_ethernet = port.is_ethernet, is_up] {
    const Rate rate = is_ethernet ? live.supported.best() : live.rate();
    return is_up() ? std::to_string(100 * hundreds_of_megabits(rate)) : "-1";
  });
}

}  // namespace ibtwin::host
