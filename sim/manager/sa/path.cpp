#include "sim/manager/sa/path.hpp"

#include <algorithm>

#include "sim/fabric/packets/route.hpp"

namespace ibtwin::manager {

using fabric::PortId;

std::optional<Path> trace(const fabric::Fabric& fabric, PortId from, PortId to, Lid lid,
                          unsigned sl) {
  const fabric::Route route = follow_route(fabric, from, to, raw(lid), sl);
  if (route.outcome != fabric::Route::Outcome::arrives) return std::nullopt;
  Path path{.mtu = wire::Mtu::bytes_4096,
            .rate = UINT32_MAX,
            .hops = static_cast<unsigned>(route.exits.size())};
  const auto pass = [&](const fabric::Port& port) {
    path.mtu = std::min(path.mtu, port.info.get(wire::port_info::mtu_cap));
    path.rate = std::min(path.rate, hundreds_of_megabits(port.rate()));
  };
  pass(fabric[from]);
  pass(fabric[to]);
  for (const PortId exit : route.exits) {
    pass(fabric[exit]);
    pass(fabric[fabric[exit].peer]);
  }
  return path;
}

}  // namespace ibtwin::manager
