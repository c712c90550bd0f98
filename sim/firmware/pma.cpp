#include "sim/firmware/pma.hpp"

#include "sim/firmware/counter_groups.hpp"

namespace ibtwin::firmware {
namespace {

namespace pma = wire::pma;
using fabric::PortId;
using wire::Status;

Status performance_class_port_info(PmaRequest& request) {
  const topology::Features& features = request.node.model->features;
  const unsigned mask = pma::has_extended_width | pma::has_xmit_wait | pma::has_qp1_dropped |
                        (request.node.is_switch() ? pma::has_all_port_select : 0) |
                        (features.port_info_extended ? pma::has_rs_fec_counters : 0);
  return class_port_info(request, 1, mask,
                         features.wide_error_counters ? pma::has_extended_error_counters : 0);
}

/// Empty if PortSelect names no port.
std::vector<PortId> selected_ports(const PmaRequest& request) {
  const PortNumber selected = request.data.get(pma::port_select);
  std::vector<PortId> ports;
  if (selected == pma::all_ports && request.node.is_switch()) {
    for (unsigned number = 0; number <= request.node.port_count; ++number) {
      ports.push_back(request.node.port(port_number(number)));
    }
  } else if (const auto port = request.port(raw(selected))) {
    ports.push_back(*port);
  }
  return ports;
}

Status counters(PmaRequest& request) {
  const std::vector<PortId> ports = selected_ports(request);
  const wire::FecMode fec = request.fabric[ports.empty() ? request.end_port : ports[0]].fec.active;
  const CounterGroup* group = find_counter_group(request.attribute, request.node, fec);
  if (group == nullptr) return Status::unsupported_attribute;
  if (ports.empty()) return Status::invalid_field;

  wire::PmaData response;
  for (const wire::Bits selector : group->selectors) response.copy(selector, request.data);
  for (const CounterView& view : group->views) {
    const bool resets = request.is_set && request.data.get_bits(view.select) != 0;
    std::uint64_t sum = 0;
    for (const PortId id : ports) {
      fabric::Port& port = request.fabric[id];
      if (resets) port.reset_counter(group->attribute, view.counter);
      sum += std::min(port.since_reset(group->attribute, view.counter), view.place.max() - sum);
    }
    response.set_bits(view.place, sum);
  }
  request.data = response;
  return Status::ok;
}

}  // namespace

Status Pma::process(fabric::Arrival& arrival) {
  if (arrival.packet.mad.get(wire::mad::class_version) != 1) return Status::bad_version;
  PmaRequest request(fabric_, arrival, pma::data_offset);
  const Status status = dispatch(request);
  arrival.packet.mad.put(pma::data_offset, request.data);
  return status;
}

Status Pma::dispatch(PmaRequest& request) {
  switch (raw(request.attribute)) {
    case raw(wire::Attribute::class_port_info): return performance_class_port_info(request);
    case raw(pma::samples_control): return samples_.control(request);
    case raw(pma::samples_result): return Samples::result(request);
    default: return counters(request);
  }
}

}  // namespace ibtwin::firmware
