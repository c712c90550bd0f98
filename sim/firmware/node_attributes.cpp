#include "sim/firmware/node_attributes.hpp"

namespace ibtwin::firmware {

using wire::SmpData;
using wire::Status;

namespace {

Status set_switch_info(fabric::Node& node, const SmpData& wanted) {
  namespace field = wire::switch_info;
  const Lid multicast_top = wanted.get(field::multicast_top);
  const unsigned first_group = raw(Lid::first_multicast);
  // One below the first multicast LID means that no entry is in use.
  const bool multicast_top_fits =
      multicast_top == Lid::none ||
      (raw(multicast_top) + 1U >= first_group &&
       raw(multicast_top) < first_group + node.model->multicast_entries);
  const unsigned linear_top = raw(wanted.get(field::linear_top));
  if (linear_top >= node.model->linear_entries || !multicast_top_fits) return Status::invalid_field;

  for (const wire::Bits writable : std::initializer_list<wire::Bits>{
           field::linear_top, field::default_port, field::default_multicast_primary,
           field::default_multicast_not_primary, field::life_time, field::multicast_top}) {
    node.switch_info.copy(writable, wanted);
  }
  if (wanted.get(field::port_state_change)) node.switch_info.set(field::port_state_change, false);
  node.linear_table.reserve(linear_top + 1);
  return Status::ok;
}

Status node_description(SmpRequest& request) {
  if (request.is_set) return Status::unsupported_attribute;
  request.data = {};
  std::ranges::copy(std::string_view(request.node.description).substr(0, SmpData::size),
                    request.data.bytes.begin());
  return Status::ok;
}

Status node_info(SmpRequest& request) {
  if (request.is_set) return Status::unsupported_attribute;
  request.data = request.node.info;
  request.data.set(wire::node_info::port_guid, request.fabric[request.end_port].guid);
  request.data.set(wire::node_info::local_port, request.entry);
  return Status::ok;
}

Status switch_info(SmpRequest& request) {
  if (!request.node.is_switch()) return Status::unsupported_attribute;
  const Status status = request.is_set ? set_switch_info(request.node, request.data) : Status::ok;
  request.data = request.node.switch_info;
  return status;
}

Status led_info(SmpRequest& request) {
  if (!request.fabric[request.end_port].advertises(wire::capability::led_info))
    return Status::unsupported_attribute;
  if (request.is_set) request.node.led_lit = request.data.get(wire::led_info::lit);
  request.data = {};
  request.data.set(wire::led_info::lit, request.node.led_lit);
  return Status::ok;
}

}  // namespace

std::optional<Status> answer_node_attribute(SmpRequest& request) {
  switch (raw(request.attribute)) {
    case raw(wire::smp::node_description): return node_description(request);
    case raw(wire::smp::node_info): return node_info(request);
    case raw(wire::smp::switch_info): return switch_info(request);
    case raw(wire::smp::led_info): return led_info(request);
    default: return std::nullopt;
  }
}

}  // namespace ibtwin::firmware
