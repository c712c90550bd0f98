#include "sim/fabric/packets/directed_route.hpp"

namespace ibtwin::fabric {
namespace {

using wire::Mad;
using wire::smp::dr_dlid;
using wire::smp::dr_slid;
using wire::smp::hop_count;
using wire::smp::hop_pointer;
using wire::smp::initial_path;
using wire::smp::max_hops;
using wire::smp::return_path;
using wire::smp::returning;

bool ends_directed(const Mad& smp) { return trailing_destination(smp) == Lid::permissive; }

bool may_start_outbound(const Mad& smp, bool is_switch, PortNumber port) {
  const unsigned pointer = smp.get(hop_pointer);
  const unsigned count = smp.get(hop_count);
  if (pointer == count) return is_switch || ends_directed(smp);
  if (pointer == 0) return is_switch || smp.get(initial_path[1]) == port;
  return is_switch || pointer > count;
}

bool may_start_returning(const Mad& smp, bool is_switch, PortNumber port) {
  const unsigned pointer = smp.get(hop_pointer);
  const unsigned count = smp.get(hop_count);
  if (is_switch || pointer == 0) return true;
  if (pointer == 1) return ends_directed(smp);
  return pointer > count && smp.get(return_path[count]) == port;
}

DirectedStep after_last_hop(const Mad& smp, bool is_switch) {
  if (ends_directed(smp)) return DirectedStep::deliver;
  return is_switch ? DirectedStep::continue_by_lid : DirectedStep::drop;
}

bool is_well_formed(const Mad& smp) {
  return smp.get(hop_count) <= max_hops && smp.get(hop_pointer) <= smp.get(hop_count) + 1;
}

void move_pointer(Mad& smp) {
  smp.set(hop_pointer, smp.get(returning) ? smp.get(hop_pointer) - 1 : smp.get(hop_pointer) + 1);
}

}  // namespace

Lid trailing_destination(const Mad& smp) { return smp.get(smp.get(returning) ? dr_slid : dr_dlid); }

bool has_ended_directed_route(const Mad& smp) {
  return smp.get(hop_pointer) == (smp.get(returning) ? 0 : smp.get(hop_count) + 1);
}

bool start_directed_route(Mad& smp, bool is_switch, PortNumber port) {
  const bool is_returning = smp.get(returning);
  if (smp.get(is_returning ? dr_dlid : dr_slid) != Lid::permissive) return true;
  if (!is_well_formed(smp)) return false;
  const auto may_start = is_returning ? may_start_returning : may_start_outbound;
  if (!may_start(smp, is_switch, port)) return false;
  if (!has_ended_directed_route(smp)) move_pointer(smp);
  return true;
}

PortNumber directed_exit(const Mad& smp) {
  const unsigned pointer = smp.get(hop_pointer);
  if (pointer == 0 || pointer > max_hops) return PortNumber::none;
  return smp.get(smp.get(returning) ? return_path[pointer] : initial_path[pointer]);
}

DirectedStep continue_directed_route(Mad& smp, bool is_switch, PortNumber entry) {
  if (!is_well_formed(smp)) return DirectedStep::drop;
  if (has_ended_directed_route(smp)) return DirectedStep::deliver;
  const unsigned pointer = smp.get(hop_pointer);
  if (!smp.get(returning) && pointer > 0) smp.set(return_path[pointer], entry);
  move_pointer(smp);
  if (has_ended_directed_route(smp)) return after_last_hop(smp, is_switch);
  return is_switch ? DirectedStep::leave_by_path : DirectedStep::drop;
}

}  // namespace ibtwin::fabric
