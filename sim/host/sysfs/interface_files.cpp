// A port's network interface in /sys/class/net.
#include <fmt/core.h>
#include <net/if_arp.h>

#include "sim/host/sysfs/device_files.hpp"

namespace ibtwin::host {
namespace {

/// The lowest `count` bytes, as in "fe:80".
std::string with_colons(std::uint64_t value, unsigned count) {
  std::string text;
  for (unsigned byte = count; byte-- > 0;)
    text += fmt::format("{:02x}{}", value >> (8 * byte) & 0xffU, byte > 0 ? ":" : "");
  return text;
}

void add_ipoib_files(const Directory& directory, const fabric::Fabric& fabric,
                     const DevicePort& port) {
  // RFC 4391: a byte of flags, the number of a QP, and the port's GID.
  constexpr std::uint32_t qp = 0x48;
  directory.live("address", [&fabric, port] {
    const Gid gid = gid_of(fabric, port, 0);
    return fmt::format("{}:{}:{}", with_colons(qp, 4), with_colons(gid.prefix, 8),
                       with_colons(raw(gid.guid), 8));
  });
  directory.fixed("addr_len", "20");
  directory.fixed("broadcast", "00:ff:ff:ff:ff:12:40:1b:ff:ff:00:00:00:00:00:00:ff:ff:ff:ff");
  directory.fixed("type", std::to_string(ARPHRD_INFINIBAND));
  directory.fixed("mtu", "2044");
  directory.fixed("mode", "datagram");
  directory.fixed("pkey", "0xffff");
}

void add_ethernet_files(const Directory& directory, const fabric::Fabric& fabric,
                        const DevicePort& port) {
  // A GUID is the card's MAC address with two more bytes in its middle.
  const std::uint64_t guid = raw(gid_of(fabric, port, 0).guid);
  directory.fixed("address", with_colons(guid >> 40U, 3) + ':' + with_colons(guid, 3));
  directory.fixed("addr_len", "6");
  directory.fixed("broadcast", "ff:ff:ff:ff:ff:ff");
  directory.fixed("type", std::to_string(ARPHRD_ETHER));
  directory.fixed("mtu", "1500");
}

}  // namespace

void add_interface(const Directory& parent, const fabric::Fabric& fabric, const DevicePort& port,
                   unsigned number) {
  const std::string name = fmt::format("{}{}", port.is_ethernet ? "eth" : "ib", number);
  const Directory directory = parent.add_class_device("net", name);
  (port.is_ethernet ? add_ethernet_files : add_ipoib_files)(directory, fabric, port);

  // Far above those of the machine's own interfaces.
  const unsigned index = 1'000'000 + 2 * number + (port.is_ethernet ? 1 : 0);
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
