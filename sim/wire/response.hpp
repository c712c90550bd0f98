// Answering a request of any class and method.
#pragma once

#include "sim/wire/rmpp.hpp"
#include "sim/wire/sa_records.hpp"
#include "sim/wire/smp.hpp"

namespace ibtwin::wire {

constexpr bool wants_response(const Mad& one) {
  const Method method = one.get(mad::method);
  // An RMPP ACK looks like a request, but is none.
  const bool is_rmpp_control = rmpp::is_active(one) && one.get(rmpp::type) != rmpp::Type::data;
  return !is_response(one) && method != Method::send && method != Method::trap && !is_rmpp_control;
}

/// Gives the request the header of a response of one packet. Its data stays, as in the error
/// responses of Linux's own agents and of OpenSM's SA, whose rules for that class these are.
constexpr void turn_into_response(Mad& request, Status status) {
  const Method asked = request.get(mad::method);
  make_response(request, status);
  if (asked != Method::set) request.set(mad::method, asked);
  request.set(mad::response_bit, true);
  if (rmpp::is_active(request)) request.set(rmpp::flags, 0);
  if (request.get(mad::mgmt_class) != MgmtClass::administration) return;

  request.set(sa::sm_key, 0);
  if (asked == Method::get_table) request.set(sa::attribute_offset, 0);
  if (asked == sa::get_trace_table) request.set(mad::method, Method::get_table_response);
  if (request.get(mad::attribute) == sa::multi_path_record::layout.attribute)
    request.set(mad::attribute, sa::path_record::layout.attribute);
}

}  // namespace ibtwin::wire
