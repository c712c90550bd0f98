// The IP addresses of simulated hosts.
#pragma once

#include <optional>
#include <string_view>

#include "sim/host/kernel.hpp"

namespace ibtwin::host {

/// In host order. All are in the loopback range, so that the TCP connection over which two verbs
/// programs exchange their QP numbers works, and never leaves the machine.
constexpr std::uint32_t ip_address_of(fabric::PortId port) { return 0x7f10'0001 + raw(port); }

/// That of the first port of the host's first adapter. Empty if no host with an adapter has the
/// name.
std::optional<std::uint32_t> resolve_host_name(const Kernel& kernel, std::string_view name);

}  // namespace ibtwin::host
