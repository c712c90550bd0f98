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
      mailbox_(kernel, port, [this](const host::Message& request) { handle_smp(request); }),
      administrator_(kernel, subnet_) {
  mailbox_.listen(wire::MgmtClass::subnet, 1, {Method::get, Method::set, Method::trap});
  mailbox_.listen(wire::MgmtClass::directed, 1, {Method::get, Method::set});
}

std::size_t Master::configure(Reach reach, Tables tables) {
  fabric::Fabric& fabric = subnet_.fabric;
  ++subnet_.activity;
  const Reach before = std::exchange(subnet_.reach, std::move(reach));
  const Lids::Outcome outcome = subnet_.lids.assign(fabric, subnet_.reach);
  activate(fabric, subnet_.reach, subnet_.sm_port);
  subnet_.index_guids();
  if (tables == Tables::keep_if_sound && !tables_are_sound()) tables = Tables::replace;
  if (tables == Tables::keep) {
    routing_.complete(fabric, subnet_.reach, subnet_.lids.top(), outcome.renumbered);
  } else if (tables == Tables::replace) {
    routing_.route(fabric, subnet_.reach, subnet_.lids.top());
  }
  administrator_.follow_sweep(before.end_ports, outcome.renumbered, tables == Tables::replace);
  return outcome.refused;
}

/// Routing engines may leave two switches without a route to each other, so not all pairs count.
bool Master::tables_are_sound() const {
  const fabric::Fabric& fabric = subnet_.fabric;
  const PortId home = subnet_.sm_port;
  const auto talks_to_us = [&](PortId port) {
    return trace(fabric, home, port, fabric[port].lid()) &&
           trace(fabric, port, home, fabric[home].lid());
  };
  const auto uses_live_ports = [&](NodeId id) {
    const fabric::Node& node = fabric[id];
    return node.switch_info.get(wire::switch_info::linear_top) >= subnet_.lids.top() &&
           std::ranges::all_of(node.linear_table.written(), [&](PortNumber exit) {
             return !node.has_port(exit) ||
                    fabric[node.port(exit)].state() == wire::PortState::active;
           });
  };
  return std::ranges::all_of(subnet_.reach.end_ports, talks_to_us) &&
         std::ranges::all_of(subnet_.reach.switches, uses_live_ports);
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
    // A Set moves nothing: no other SM is there to hand over to, or we would have yielded.
    mad.put(smp::data_offset, subnet_.sm_info(data.get(wire::sm_info::sm_key) == sm_key));
    wire::make_response(mad, wire::Status::ok);
  } else {
    wire::make_response(mad, wire::Status::unsupported_attribute);
  }
  mailbox_.send(request.header, mad);
}

}  // namespace ibtwin::manager
