#include "sim/manager/sm/master.hpp"

#include <endian.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "sim/manager/sa/path.hpp"
#include "sim/manager/sm/activation.hpp"

namespace ibtwin::manager {

using fabric::PortId;
using wire::Method;

namespace {

/// Both lists are sorted.
std::vector<PortId> without_ports(std::span<const PortId> all, std::span<const PortId> left_out) {
  std::vector<PortId> rest;
  std::ranges::set_difference(all, left_out, std::back_inserter(rest));
  return rest;
}

}  // namespace

Master::Master(host::Kernel& kernel, PortId port)
    : subnet_{.fabric = kernel.fabric(), .sm_port = port},
      smps_(kernel, port, [this](const host::Message& request) { handle_smp(request); }),
      administrator_(kernel, subnet_) {
  smps_.listen(wire::MgmtClass::subnet, 1, {Method::get, Method::set, Method::trap});
  smps_.listen(wire::MgmtClass::directed, 1, {Method::get, Method::set});
}

std::size_t Master::configure(Discovered found, const Discovered& cabled, Tables tables) {
  fabric::Fabric& fabric = subnet_.fabric;
  ++subnet_.activity;
  if (std::exchange(settings_seen_, fabric.settings_written()) != fabric.settings_written()) {
    subnet_.routing.distrust_tables();
  }
  const Discovered before = std::exchange(subnet_.found, std::move(found));
  const Lids::Outcome outcome = subnet_.lids.assign(fabric, subnet_.found);
  activate(fabric, subnet_.found, subnet_.sm_port);
  subnet_.index_guids();

  if (tables == Tables::keep_if_sound && !tables_are_sound()) tables = Tables::replace;
  SwitchGraph graph(fabric, cabled, subnet_.found);
  if (tables == Tables::replace) {
    subnet_.routing.route(std::move(graph), subnet_.lids.top());
  } else {
    subnet_.routing.complete(std::move(graph), subnet_.lids.top(), outcome.renumbered);
  }

  // A port that has lost its LID has rebooted, so it is reported as gone and then as new.
  std::vector<PortId> stayed;
  std::ranges::set_intersection(before.end_ports, subnet_.found.end_ports,
                                std::back_inserter(stayed));
  stayed = without_ports(stayed, outcome.renumbered);
  administrator_.after_sweep(without_ports(before.end_ports, stayed),
                             without_ports(subnet_.found.end_ports, stayed),
                             tables == Tables::replace ? TreeUpdate::rewrite : TreeUpdate::keep);
  return outcome.refused;
}

struct Master::LinkChanges {
  /// One end of each link.
  std::vector<PortId> between_switches;
  /// Ports of adapters and routers.
  std::vector<PortId> gone;
  std::vector<PortId> come;
  /// The end ports that are up, and the switches and ports at both ends of all these links.
  Discovered touched;
};

bool Master::classify(PortId link, LinkChanges& changes) const {
  const fabric::Fabric& fabric = subnet_.fabric;
  const PortId near = fabric.node_of(link).is_switch() ? link : fabric[link].peer;
  const PortId far = fabric[near].peer;
  if (near == subnet_.sm_port || far == subnet_.sm_port) return false;
  const bool has_near = subnet_.contains(fabric.end_port(near));
  const bool has_far = subnet_.contains(fabric.end_port(far));
  const bool is_linked = is_up(fabric[near]);
  if (!has_near && !has_far) return true;

  if (fabric.node_of(far).is_switch()) {
    // A link to switches that were cut off brings all of them back.
    if (has_near != has_far) return !is_linked;
    changes.between_switches.push_back(near);
    changes.touched.switches.push_back(fabric[far].node);
  } else {
    if (!has_far && !is_linked) return true;
    const bool has_new_guid = has_far && subnet_.find(fabric[far].guid) != far;
    if (has_new_guid || !subnet_.lids.has_assigned(fabric, far)) return false;
    if (has_far != is_linked) (is_linked ? changes.come : changes.gone).push_back(far);
    if (is_linked) changes.touched.end_ports.push_back(far);
  }
  changes.touched.switches.push_back(fabric[near].node);
  changes.touched.linked_ports.insert(changes.touched.linked_ports.end(), {near, far});
  return true;
}

bool Master::update_links(std::span<const PortId> links) {
  fabric::Fabric& fabric = subnet_.fabric;
  if (settings_seen_ != fabric.settings_written() || subnet_.has_shared_guids) return false;
  LinkChanges changes;
  if (!std::ranges::all_of(links, [&](PortId link) { return classify(link, changes); })) {
    return false;
  }
  Discovered& touched = changes.touched;
  if (touched.switches.empty()) return true;
  Routing& routing = subnet_.routing;
  if (!routing.owns_tables() || !routing.update_links(changes.between_switches)) return false;

  ++subnet_.activity;
  for (const PortId port : changes.gone) subnet_.remove(port);
  for (const PortId port : changes.come) subnet_.add(port);
  // Only the next whole sweep reads this long list, to see whether anything has changed.
  subnet_.found.linked_ports.clear();
  std::erase_if(touched.linked_ports, [&](PortId port) { return !is_up(fabric[port]); });
  activate(fabric, touched, subnet_.sm_port);
  routing.update_adapters(touched.switches, subnet_.lids.top());
  std::ranges::sort(changes.gone);
  std::ranges::sort(changes.come);
  administrator_.after_sweep(
      changes.gone, changes.come,
      changes.between_switches.empty() ? TreeUpdate::prune : TreeUpdate::refit);
  return true;
}

/// Routing engines may leave two switches without a route to each other, so not all pairs count.
bool Master::tables_are_sound() const {
  const fabric::Fabric& fabric = subnet_.fabric;
  const PortId sm_port = subnet_.sm_port;
  const auto is_routed_to_sm = [&](PortId port) {
    return trace(fabric, sm_port, port, fabric[port].lid()) &&
           trace(fabric, port, sm_port, fabric[sm_port].lid());
  };
  const auto uses_live_ports = [&](NodeId id) {
    const fabric::Node& node = fabric[id];
    return node.switch_info.get(wire::switch_info::linear_top) >= subnet_.lids.top() &&
           std::ranges::all_of(node.linear_table.written(), [&](PortNumber exit) {
             return !node.has_port(exit) ||
                    fabric[node.port(exit)].state() == wire::PortState::active;
           });
  };
  return std::ranges::all_of(subnet_.found.end_ports, is_routed_to_sm) &&
         std::ranges::all_of(subnet_.found.switches, uses_live_ports);
}

void Master::handle_smp(const host::Message& request) {
  namespace smp = wire::smp;
  wire::Mad mad = request.mad;
  const auto data = mad.part<wire::SmpData>(smp::data_offset);
  const wire::Attribute attribute = mad.get(wire::mad::attribute);
  ++subnet_.activity;
  if (mad.get(wire::mad::method) == Method::trap) {
    const PortId issuer = subnet_.lids.owner(Lid{be16toh(request.header.lid)});
    if (issuer == PortId::none || attribute != wire::Attribute::notice) return;
    mad.set(wire::mad::method, Method::trap_repress);
    mad.set(smp::m_key, subnet_.fabric[issuer].info.get(wire::port_info::m_key));
    administrator_.forward_trap(issuer, data);
  } else if (attribute == smp::sm_info) {
    // A Set is ignored: only another SM would send one, and we step down as soon as one starts.
    mad.put(smp::data_offset, subnet_.sm_info(data.get(wire::sm_info::sm_key) == sm_key));
    wire::make_response(mad, wire::Status::ok);
  } else {
    wire::make_response(mad, wire::Status::unsupported_attribute);
  }
  smps_.send(request.header, mad);
}

}  // namespace ibtwin::manager
