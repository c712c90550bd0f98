#include "sim/fabric/packets/route.hpp"

#include <algorithm>
#include <set>

#include "sim/fabric/packets/keys.hpp"
#include "sim/fabric/packets/next_hop.hpp"

namespace ibtwin::fabric {
namespace {

/// The P_Key with which the route's end would answer a packet, if that gets there.
std::optional<PKey> key_at_end(const Fabric& fabric, const Route& route, PKey key) {
  for (const PortId exit : route.exits) {
    const PortId entry = fabric[exit].peer;
    if (fabric.node_of(exit).is_switch() && !passes_outbound(fabric[exit], key)) return {};
    if (fabric.node_of(entry).is_switch() && !passes_inbound(fabric[entry], key)) return {};
  }
  const auto index = matching_entry(fabric[route.last], key);
  return index ? std::optional(fabric[route.last].tables().p_keys[*index]) : std::nullopt;
}

}  // namespace

Route follow_route(const Fabric& fabric, PortId from, PortId to, unsigned path_bits, unsigned sl) {
  using Outcome = Route::Outcome;
  Route route;
  const auto end = [&](Outcome outcome, PortId last) {
    return Route{outcome, std::move(route.exits), std::move(route.lanes), last};
  };
  for (const PortId port : {from, to}) {
    if (fabric[port].state() != wire::PortState::active) return end(Outcome::inactive, port);
    if (!is_unicast(fabric[port].lid())) return end(Outcome::no_lid, port);
  }
  const auto deliver = [&](PortId at) {
    return end(at == to ? Outcome::arrives : Outcome::misdelivered, at);
  };
  const Lid lid = fabric[to].lid(path_bits);
  if (fabric[from].owns(lid)) return deliver(from);

  for (PortId at = from;;) {
    const Hop hop = next_hop(fabric, at, lid, sl);
    switch (hop.barrier) {
      case Barrier::no_entry: return end(Outcome::no_entry, at);
      case Barrier::routed_back: return end(Outcome::loops, at);
      case Barrier::sender_not_active: return end(Outcome::inactive, hop.exit);
      case Barrier::sl_unmapped:
        return end(hop.lane == vl15 ? Outcome::no_lane : Outcome::lane_not_operational, hop.exit);
      case Barrier::receiver_not_ready: return end(Outcome::inactive, fabric[hop.exit].peer);
      case Barrier::none: break;
    }
    if (fabric[hop.exit].number == PortNumber::management) return deliver(hop.exit);
    if (std::ranges::count(route.exits, hop.exit) > 0) return end(Outcome::loops, hop.exit);
    route.exits.push_back(hop.exit);
    route.lanes.push_back(hop.lane);
    at = fabric[hop.exit].peer;
    if (!fabric.node_of(at).is_switch()) return deliver(at);
  }
}

bool carry_a_partition(const Fabric& fabric, const Route& there, const Route& back) {
  return !carried_partitions(fabric, there, back).empty();
}

std::vector<unsigned> carried_partitions(const Fabric& fabric, const Route& there,
                                         const Route& back) {
  std::set<unsigned> partitions;
  for (const PKey key : fabric[back.last].tables().p_keys.written()) {
    const auto answer = key_at_end(fabric, there, key);
    if (answer && key_at_end(fabric, back, *answer)) partitions.insert(partition_of(key));
  }
  return {partitions.begin(), partitions.end()};
}

bool share_partition(const Port& one, const Port& other) {
  return std::ranges::any_of(one.tables().p_keys.written(),
                             [&](PKey key) { return matching_entry(other, key).has_value(); });
}

void carry_traffic(Fabric& fabric, const Route& route, std::uint64_t packets, std::uint64_t words) {
  for (const PortId exit : route.exits) {
    Counters& sender = fabric[exit].counters;
    Counters& receiver = fabric[fabric[exit].peer].counters;
    for (const Counter counter : {Counter::xmit_packets, Counter::unicast_xmit_packets})
      sender.add(counter, packets);
    for (const Counter counter : {Counter::xmit_data, Counter::sl_xmit_data})
      sender.add(counter, words);
    for (const Counter counter :
         {Counter::rcv_packets, Counter::unicast_rcv_packets, Counter::vl_rcv_packets})
      receiver.add(counter, packets);
    for (const Counter counter : {Counter::rcv_data, Counter::sl_rcv_data, Counter::vl_rcv_data})
      receiver.add(counter, words);
  }
  if (route.exits.empty() || route.outcome == Route::Outcome::arrives) return;
  const bool is_unroutable = route.outcome == Route::Outcome::no_entry;
  fabric[route.last].counters.add(
      is_unroutable ? Counter::rcv_switch_relay_errors : Counter::xmit_discards, packets);
}

}  // namespace ibtwin::fabric
