#include "sim/fabric/route.hpp"

#include <algorithm>

namespace ibtwin::fabric {

Route follow_route(const Fabric& fabric, PortId from, PortId to, unsigned path_bits) {
  using Outcome = Route::Outcome;
  Route route{.last = from};
  const auto end = [&](Outcome outcome) {
    route.outcome = outcome;
    return route;
  };
  for (const PortId port : {from, to}) {
    route.last = port;
    if (fabric[port].state() != wire::PortState::active) return end(Outcome::inactive);
    if (!is_unicast(fabric[port].lid())) return end(Outcome::no_lid);
  }
  if (from == to) return route;

  const Lid lid = fabric[to].lid(path_bits);
  for (route.last = from;; route.last = fabric[route.last].peer) {
    const Node& node = fabric.node_of(route.last);
    if (node.is_switch()) {
      const bool is_listed = lid <= node.switch_info.get(wire::switch_info::linear_top);
      const PortNumber exit = is_listed ? node.linear_table[raw(lid)] : PortNumber::none;
      if (!node.has_port(exit)) return end(Outcome::no_entry);
      route.last = node.port(exit);
    }
    const bool has_ended = node.is_switch() ? route.last == node.first_port : !route.exits.empty();
    if (has_ended) return end(route.last == to ? Outcome::arrives : Outcome::misdelivered);
    const Port& exit = fabric[route.last];
    if (exit.state() != wire::PortState::active ||
        fabric[exit.peer].state() != wire::PortState::active) {
      return end(Outcome::inactive);
    }
    if (std::ranges::count(route.exits, route.last) > 0) return end(Outcome::loops);
    route.exits.push_back(route.last);
  }
}

bool share_partition(const Port& one, const Port& other) {
  for (const PKey mine : one.tables().p_keys.written()) {
    if (partition_of(mine) == 0) continue;
    for (const PKey theirs : other.tables().p_keys.written()) {
      if (partition_of(mine) == partition_of(theirs) &&
          (is_full_member(mine) || is_full_member(theirs)))
        return true;
    }
  }
  return false;
}

}  // namespace ibtwin::fabric
