#include "sim/fabric/power_on.hpp"

namespace ibtwin::fabric {
namespace {

namespace port_info = wire::port_info;
using topology::DeviceModel;
using wire::PhysicalState;
using wire::PortState;

wire::SmpData initial_switch_info(const topology::Node& described, const DeviceModel& model) {
  namespace field = wire::switch_info;
  wire::SmpData info;
  info.set(field::linear_cap, model.linear_entries);
  info.set(field::multicast_cap, model.multicast_entries);
  info.set(field::default_multicast_primary, PortNumber::none);
  info.set(field::default_multicast_not_primary, PortNumber::none);
  // Its links are about to come up.
  info.set(field::port_state_change, true);
  info.set(field::optimized_sl_to_vl, 1);
  info.set(field::partition_enforcement_cap, model.external_port_p_keys);
  info.set(field::inbound_enforcement_cap, true);
  info.set(field::outbound_enforcement_cap, true);
  info.set(field::filter_raw_inbound_cap, true);
  info.set(field::filter_raw_outbound_cap, true);
  info.set(field::enhanced_port0, described.enhanced_port0);
  return info;
}

std::uint32_t capability_mask(const topology::Node& described, const DeviceModel& model,
                              Rates rates, unsigned second_mask) {
  using namespace wire::capability;
  const std::uint32_t generic =
      traps | sl_mapping | led_info | system_image_guid | extended_speeds | mask2 | mask_notice |
      local_changes_notice | (model.features.vendor_class ? vendor_class : 0) |
      (described.is_switch() ? switch_p_key_trap | multicast_top : client_reregistration);
  if (model.capabilities == 0) return generic;

  const std::uint32_t honoured =
      generic | communication_management | round_trip_latency | multicast_trap_suppression;
  // A file may give a chip a faster link than it ever had.
  const std::uint32_t needed =
      (rates.speeds.best() >= Speed::fdr ? extended_speeds : 0) | (second_mask != 0 ? mask2 : 0);
  return (model.capabilities & honoured) | needed;
}

unsigned capability_mask2(const DeviceModel& model, Rates rates) {
  using namespace wire::capability2;
  unsigned mask = model.features.port_info_extended ? port_info_extended : 0;
  if (rates.widths.contains(Width::x2)) mask |= width_2x;
  if (rates.speeds.contains(Speed::hdr)) mask |= hdr;
  if (rates.speeds.contains(Speed::ndr)) mask |= ndr;
  if (rates.speeds.contains(Speed::xdr)) mask |= extended_speeds2 | xdr;
  return mask;
}

wire::SmpData link_fields(const DeviceModel& model) {
  constexpr unsigned error_threshold = 8;
  wire::SmpData info;
  info.set(port_info::state, PortState::down);
  info.set(port_info::physical_state, PhysicalState::polling);
  info.set(port_info::link_down_default, PhysicalState::polling);
  info.set(port_info::mtu_cap, model.mtu);
  info.set(port_info::neighbor_mtu, model.mtu);
  info.set(port_info::vl_cap, model.virtual_lanes);
  info.set(port_info::operational_vls, model.virtual_lanes);
  info.set(port_info::vl_arbitration_high_cap, vl_arbitration_entries);
  info.set(port_info::vl_arbitration_low_cap, vl_arbitration_entries);
  info.set(port_info::local_phy_errors, error_threshold);
  info.set(port_info::overrun_errors, error_threshold);
  return info;
}

Rates best_rates(const topology::Node& described) {
  Rates any;
  for (const topology::Port& port : described.ports)
    any = {.widths = any.widths | port.enabled.widths, .speeds = any.speeds | port.enabled.speeds};
  return Rates::up_to({std::max(Rate{}.width, any.widths.best()), any.speeds.best()});
}

}  // namespace

Node initial_node(const topology::Node& described) {
  namespace field = wire::node_info;
  const DeviceModel& model = model_of(described);
  Node node;
  node.type = described.type;
  node.port_count = described.port_count();
  node.model = &model;
  node.is_aggregation_node = is_aggregation_node(described);
  node.description = described.description;
  node.virtual_functions = described.virtual_functions;
  node.info.set(field::base_version, 1);
  node.info.set(field::class_version, 1);
  node.info.set(field::type, described.type);
  node.info.set(field::port_count, node.port_count);
  node.info.set(field::system_image_guid, described.system_image_guid);
  node.info.set(field::node_guid, described.guid);
  node.info.set(field::partition_cap, model.p_keys);
  node.info.set(field::device_id, described.device_id);
  node.info.set(field::revision, model.revision);
  node.info.set(field::vendor_id, described.vendor_id);
  if (node.is_switch()) node.switch_info = initial_switch_info(described, model);
  return node;
}

Lid unconfigured_lid(const topology::Topology& topology, topology::End end) {
  const bool is_permissive =
      model_of(topology.node(end.node)).features.starts_with_permissive_lid &&
      !topology.port(end).is_ethernet;
  return is_permissive ? Lid::permissive : Lid::none;
}

InitialPorts::InitialPorts(const topology::Topology& topology, NodeId id)
    : topology_(topology),
      id_(id),
      described_(topology.node(id)),
      model_(model_of(described_)),
      best_(best_rates(described_)),
      common_(link_fields(model_)) {}

Port InitialPorts::operator[](PortNumber number) const {
  const topology::Port& stated = described_.ports[raw(number)];
  const bool is_port0 = number == PortNumber::management;
  Port port;
  port.node = id_;
  port.number = number;
  port.info = common_;

  // Subnet managers enable all that a port supports. So a port supports nothing better than the
  // file enables, or its link would come back from a reset faster than the file says.
  const Rates uncabled = is_port0 ? Rates::up_to(Rate{}) : best_;
  const Rates enabled = topology_.peer({id_, number}) ? stated.enabled : uncabled;
  const Rates implied = Rates::up_to(enabled.best());
  port.set_supported({.widths = implied.widths | enabled.widths, .speeds = implied.speeds});
  port.set_enabled(enabled);
  port.set_rate(Rate{});
  port.cable_limit = stated.cable_limit;

  if (is_port0 || !described_.is_switch()) set_end_port_fields(port);
  if (!is_port0 && (model_.capabilities & wire::capability::round_trip_latency) != 0) {
    // The least that the ports of a real NDR cluster report.
    constexpr unsigned short_cable = 62;
    port.info.set(port_info::round_trip_latency, short_cable);
  }
  if (is_port0) {
    port.reports_no_link = !described_.enhanced_port0 && model_.features.blank_base_port0;
    port.info.set(port_info::physical_state, PhysicalState::link_up);
    port.info.set(port_info::state,
                  described_.enhanced_port0 ? PortState::init : PortState::active);
  }
  return port;
}

void InitialPorts::set_end_port_fields(Port& port) const {
  // Exponents of 4.096 us: about a second, and a quarter of one.
  constexpr unsigned subnet_timeout = 18;
  constexpr unsigned response_time = 16;
  const topology::Port& stated = described_.ports[raw(port.number)];
  const Rates rates = described_.is_switch() ? best_ : port.supported;
  const unsigned second_mask = capability_mask2(model_, rates);
  port.guid = stated.guid;
  wire::SmpData& info = port.info;
  info.set(port_info::gid_prefix, default_subnet_prefix);
  info.set(port_info::lid, stated.lid);
  if (port.lid() == Lid::none)
    info.set(port_info::lid, unconfigured_lid(topology_, {id_, port.number}));
  info.set(port_info::lmc, stated.lmc);
  info.set(port_info::capability_mask, capability_mask(described_, model_, rates, second_mask));
  info.set(port_info::capability_mask2, second_mask);
  info.set(port_info::guid_cap, model_.guids);
  info.set(port_info::subnet_timeout, subnet_timeout);
  info.set(port_info::response_time, response_time);
}

}  // namespace ibtwin::fabric
