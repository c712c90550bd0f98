#include "sim/inspect/routes/multicast_check.hpp"

#include <boost/pending/disjoint_sets.hpp>
#include <map>

namespace ibtwin::inspect {
namespace {

bool is_in_group(const RoutingView& view, fabric::PortId id, unsigned group) {
  const RoutingView::Switch& owner = view.switches[view[id].owner];
  const unsigned number = raw(view[id].number);
  const std::size_t at =
      std::size_t{group} * owner.masks_per_group + number / fabric::ports_per_mask;
  return at < owner.multicast.size() &&
         (owner.multicast[at] >> number % fabric::ports_per_mask & 1U) != 0;
}

std::vector<fabric::PortId> ports_in_group(const RoutingView& view, unsigned group) {
  std::vector<fabric::PortId> ports;
  for (const RoutingView::Switch& each : view.switches) {
    for (unsigned number = 0; number <= each.port_count; ++number) {
      const fabric::PortId id = each.port(port_number(number));
      if (is_in_group(view, id, group)) ports.push_back(id);
    }
  }
  return ports;
}

}  // namespace

unsigned multicast_groups(const RoutingView& view) {
  std::size_t groups = 0;
  for (const RoutingView::Switch& each : view.switches)
    groups =
        std::max(groups, (each.multicast.size() + each.masks_per_group - 1) / each.masks_per_group);
  return static_cast<unsigned>(groups);
}

TreeCheck check_tree(const RoutingView& view, const std::vector<std::uint32_t>& islands,
                     unsigned group, bool ignores_dead_ports) {
  using Cause = BrokenTree::Cause;
  using fabric::PortId;
  const std::vector<PortId> listed = ports_in_group(view, group);
  TreeCheck check{.is_used = !listed.empty()};
  const auto report = [&](Cause cause, PortId port, PortId other = PortId::none) {
    if (std::ranges::count(check.faults, cause, &BrokenTree::cause) == 0)
      check.faults.push_back(
          {static_cast<Lid>(raw(Lid::first_multicast) + group), cause, port, other});
  };

  boost::disjoint_sets_with_storage<> parts(view.switches.size());
  const auto part_of = [&](PortId id) { return parts.find_set(std::size_t{view[id].owner}); };
  std::vector<PortId> to_members;
  for (const PortId id : listed) {
    const PortId peer = view[id].peer;
    const bool is_port0 = view[id].number == PortNumber::management;
    if (!is_port0 && !(view[id].is_active() && view[peer].is_active())) {
      if (!ignores_dead_ports) report(Cause::dead_port, id);
    } else if (is_port0 || view[peer].owner == RoutingView::no_switch) {
      to_members.push_back(id);
    } else if (!is_in_group(view, peer, group)) {
      report(Cause::one_way, id, peer);
    } else if (id < peer) {
      if (part_of(id) == part_of(peer)) report(Cause::loop, id, peer);
      parts.union_set(part_of(id), part_of(peer));
    }
  }
  std::map<std::uint32_t, PortId> first_on_island;
  for (const PortId id : to_members) {
    const PortId first = first_on_island.try_emplace(islands[raw(id)], id).first->second;
    if (part_of(first) != part_of(id)) report(Cause::split, first, id);
  }
  return check;
}

}  // namespace ibtwin::inspect
