#include "sim/host/addresses.hpp"

namespace ibtwin::host {

std::optional<std::uint32_t> resolve_host_name(const Kernel& kernel, std::string_view name) {
  for (std::uint32_t index = 0; index < kernel.hosts().size(); ++index) {
    const topology::Host& host = kernel.hosts()[HostId{index}];
    if (host.name != name) continue;
    const fabric::Node& node = kernel.fabric()[host.devices.front().node];
    if (node.type == NodeType::adapter) return ip_address_of(node.first_port);
  }
  return std::nullopt;
}

}  // namespace ibtwin::host
