#include "ibtwin/firmware/pma.hpp"

namespace ibtwin::firmware {
namespace {

namespace pma = wire::pma;
using fabric::PortId;
using wire::Status;

Status class_port_info(PmaRequest& request) {
  namespace field = wire::class_port_info;
  if (request.is_set) return Status::unsupported_attribute;
  request.data = {};
  request.data.set(field::base_version, 1);
  request.data.set(field::class_version, 1);
  request.data.set(field::capability_mask,
                   pma::has_extended_width | pma::has_xmit_wait | pma::has_qp1_dropped |
                       (request.node.is_switch() ? pma::has_all_port_select : 0));
  request.data.set(field::capability_mask2, pma::has_extended_error_counters);
  request.data.set(field::response_time,
                   request.fabric[request.end_port].info.get(wire::port_info::response_time));
  return Status::ok;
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

}  // namespace

Status Pma::process(fabric::Arrival& arrival) {
  if (arrival.packet.mad.get(wire::mad::class_version) != 1) return Status::bad_version;
  PmaRequest request(fabric_, arrival, pma::data_offset);
  const Status status = dispatch(request);
  arrival.packet.mad.put(pma::data_offset, request.data);
  return status;
}

Status Pma::dispatch(PmaRequest& request) {
  if (request.attribute == wire::Attribute::class_port_info) return class_port_info(request);
  const CounterGroup* group = find_counter_group(request.attribute);
  return group == nullptr ? Status::unsupported_attribute : counters(request, *group);
}

std::uint64_t Pma::since_reset(PortId port, wire::Attribute attribute,
                               fabric::Counter counter) const {
  const auto baseline = baselines_.find({port, attribute, counter});
  return fabric_[port].counters[counter] - (baseline == baselines_.end() ? 0 : baseline->second);
}

Status Pma::counters(PmaRequest& request, const CounterGroup& group) {
  const std::vector<PortId> ports = selected_ports(request);
  if (ports.empty()) return Status::invalid_field;

  wire::PmaData response;
  for (const wire::Bits selector : group.selectors) response.copy(selector, request.data);
  for (const CounterView& view : group.views) {
    const bool resets = request.is_set && request.data.get_bits(view.select) != 0;
    std::uint64_t sum = 0;
    for (const PortId port : ports) {
      const std::uint64_t value = since_reset(port, group.attribute, view.counter);
      if (!resets) {
        sum += std::min(value, view.place.max() - sum);
      } else if (value != 0) {
        baselines_[{port, group.attribute, view.counter}] += value;
      }
    }
    response.set_bits(view.place, sum);
  }
  request.data = response;
  return Status::ok;
}

}  // namespace ibtwin::firmware
