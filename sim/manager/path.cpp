#include "ibtwin/manager/path.hpp"

#include <algorithm>

namespace ibtwin::manager {

using fabric::PortId;

std::optional<Path> trace(const fabric::Fabric& fabric, PortId from, PortId to, Lid lid) {
  constexpr unsigned max_hops = 255;
  Path path{.mtu = wire::Mtu::bytes_4096, .rate = UINT32_MAX};
  const auto pass = [&](const fabric::Port& port) {
    path.mtu = std::min(path.mtu, port.info.get(wire::port_info::mtu_cap));
    path.rate = std::min(path.rate, hundreds_of_megabits(port.rate()));
  };
  pass(fabric[from]);
  pass(fabric[to]);
  for (PortId at = from; at != to; ++path.hops) {
    const fabric::Node& node = fabric.node_of(at);
    if (path.hops == max_hops || (path.hops > 0 && !node.is_switch())) return std::nullopt;
    const PortNumber number = node.is_switch() ? node.linear_table[raw(lid)] : fabric[at].number;
    if (!node.has_port(number)) return std::nullopt;
    const fabric::Port& exit = fabric[node.port(number)];
    if (exit.peer == PortId::none || exit.state() != wire::PortState::active) return std::nullopt;
    pass(exit);
    pass(fabric[exit.peer]);
    at = fabric.end_port(exit.peer);
  }
  return path;
}

}  // namespace ibtwin::manager
