#include "sim/inspect/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "sim/topology/formats/text/cursor.hpp"

namespace ibtwin::inspect {

/// A fault may have given a node another GUID. The node that has a GUID now comes before the one
/// that the topology gave it to.
std::optional<NodeId> Names::by_guid(std::string digits) const {
  std::erase(digits, ':');  // sysfs writes GUIDs in groups.
  const Guid guid{topology::parse_hex(digits).value_or(0)};
  if (guid == Guid::none) return std::nullopt;
  const auto has_it = [&](NodeId id) {
    return fabric_[id].info.get(wire::node_info::node_guid) == guid ||
           std::ranges::any_of(fabric_[id].ports(),
                               [&](fabric::PortId port) { return fabric_[port].guid == guid; });
  };
  const auto described = topology_.find(guid);
  if (described && has_it(*described)) return described;
  for (const NodeId id : topology_.nodes()) {
    if (has_it(id)) return id;
  }
  return described;
}

NodeId Names::node(const std::string& name) const {
  // A name may consist of hexadecimal digits, and then is no GUID.
  const auto renumbered = hosts_.owner_of(name) ? std::nullopt : by_guid(name);
  return renumbered ? *renumbered : hosts_.find_node(name);
}

HostId Names::host(const std::string& name) const {
  return topology::trim(name).empty() ? hosts_.find(name) : hosts_.host_of(node(name));
}

fabric::PortId Names::port(const std::string& name) const {
  const std::size_t colon = name.rfind(':');
  const std::string_view digits =
      colon == std::string::npos ? "" : std::string_view(name).substr(colon + 1);
  unsigned number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  // The last group of a GUID as sysfs writes it has four digits.
  const bool has_number = error == std::errc{} && end == digits.data() + digits.size() &&
                          (digits.size() < 4 || std::ranges::count(name, ':') != 3) &&
                          !hosts_.owner_of(name);
  const NodeId id = node(has_number ? name.substr(0, colon) : name);
  const fabric::Node& live = fabric_[id];
  if (has_number) {
    if (number <= live.port_count && live.has_port(port_number(number)))
      return live.port(port_number(number));
    throw Error(fmt::format("{} has no port {}; its ports are {} to {}", of(id), number,
                            live.first_number(), live.port_count));
  }
  for (number = 1; !live.is_switch() && number <= live.port_count; ++number) {
    const fabric::PortId candidate = live.port(port_number(number));
    if (fabric_[candidate].peer != fabric::PortId::none) return candidate;
  }
  return live.first_port;
}

fabric::PortId Names::cabled_port(const std::string& name) const {
  const fabric::PortId id = port(name);
  check_cabled(id);
  return id;
}

fabric::PortId Names::cable(const std::string& name) const {
  const fabric::PortId id = cabled_port(name);
  return std::min(id, fabric_[id].peer);
}

void Names::check_cabled(fabric::PortId id) const {
  if (fabric_[id].peer != fabric::PortId::none) return;
  const bool is_port0 = fabric_[id].number == PortNumber::management;
  throw Error(fmt::format("{} has no cable{}", of(id),
                          is_port0 ? "; name one of its other ports as NODE:PORT" : ""));
}

std::string Names::of(NodeId node) const { return hosts_.name_of(node); }

std::string Names::of(fabric::PortId port) const {
  return fmt::format("{}:{}", of(fabric_[port].node), raw(fabric_[port].number));
}

std::string Names::id_of(fabric::PortId port) const {
  return fmt::format("{}:{}", id_of(fabric_[port].node), raw(fabric_[port].number));
}

}  // namespace ibtwin::inspect
