#include "sim/firmware/sma.hpp"

#include "sim/firmware/node_attributes.hpp"
#include "sim/firmware/table_attributes.hpp"

namespace ibtwin::firmware {

namespace smp = wire::smp;
using Verdict = fabric::Firmware::Verdict;
using wire::Status;

Sma::Sma(fabric::Fabric& fabric, Traps& traps)
    : fabric_(fabric), traps_(traps), m_keys_(fabric, traps), link_commands_(fabric) {}

Verdict Sma::process(fabric::Arrival& arrival) {
  wire::Mad& mad = arrival.packet.mad;
  const Access access = m_keys_.check(arrival);
  if (access == Access::refused) return Verdict::consumed;
  if (mad.get(wire::mad::method) == wire::Method::trap_repress) {
    traps_.repress(arrival.port, mad.get(wire::mad::tid));
    return Verdict::consumed;
  }
  if (mad.get(wire::mad::class_version) != 1) {
    wire::make_response(mad, Status::bad_version);
    return Verdict::answered;
  }

  SmpRequest request(fabric_, arrival, smp::data_offset);
  if (request.is_set) fabric_.note_setting();
  const Status status =
      is_omitted(request.node, mad) ? Status::unsupported_attribute : dispatch(request);
  if (request.is_set &&
      (request.attribute == smp::guid_info || request.attribute == smp::p_key_table)) {
    fabric_.note_port_change(request.end_port);
  }
  if (access == Access::without_m_key && request.attribute == smp::port_info) {
    request.data.set(wire::port_info::m_key, 0);
  }
  mad.put(smp::data_offset, request.data);
  wire::make_response(mad, status);
  return Verdict::answered;
}

Status Sma::dispatch(SmpRequest& request) {
  switch (raw(request.attribute)) {
    case raw(smp::port_info): return port_info(request, link_commands_);
    case raw(smp::port_info_extended): return port_info_extended(request, link_commands_);
    case raw(smp::mellanox_port_info): return mellanox_port_info(request, link_commands_);
    default: break;
  }
  if (const auto status = answer_node_attribute(request)) return *status;
  return answer_table_attribute(request).value_or(Status::unsupported_attribute);
}

}  // namespace ibtwin::firmware
