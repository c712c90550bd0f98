#include "sim/manager/sm/master.hpp"

#include <endian.h>

#include <algorithm>

#include "sim/manager/sa/path.hpp"
#include "sim/manager/sm/activation.hpp"

namespace ibtwin::manager {

using fabric::PortId;
using wire::Method;

Master::Master(host::Kernel& kernel, PortId port)
    : subnet_{.fabric = kernel.fabric(), .sm_port = port},
      smps_(kernel, port, [this](const host::Message& request) { handle_smp(request); }),
      administrator_(kernel, subnet_) {
  smps_.listen(wire::MgmtClass::subnet, 1, {Method::get, Method::set, Method::trap});
  smps_.listen(wire::MgmtClass::directed, 1, {Method::get, Method::set});
}

std::size_t Master::configure(Discovered found, Tables tables) {
  fabric::Fabric& fabric = subnet_.fabric;
  ++subnet_.activity;
  const Discovered before = std::exchange(subnet_.found, std::move(found));
  const Lids::Outcome outcome = subnet_.lids.assign(fabric, subnet_.found);
  activate(fabric, subnet_.found, subnet_.sm_port);
  subnet_.index_guids();
  if (tables == Tables::keep_if_sound && !tables_are_sound()) tables = Tables::replace;
  if (tables == Tables::keep) {
    routing_.complete(fabric, subnet_.found, subnet_.lids.top(), outcome.renumbered);
  } else if (tables == Tables::replace) {
    routing_.route(fabric, subnet_.found, subnet_.lids.top());
  }
  administrator_.after_sweep(before.end_ports, outcome.renumbered, tables == Tables::replace);
  return outcome.refused;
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
