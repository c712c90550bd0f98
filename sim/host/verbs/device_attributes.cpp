#include "sim/host/verbs/device_attributes.hpp"

namespace ibtwin::host::verbs {
namespace {

/// One bit for each speed, in rising order. XDR's does not fit the field, and Linux then says NDR.
std::uint8_t speed_bit(Speed speed) { return 1U << raw(std::min(speed, Speed::ndr)); }

}  // namespace

bool has_verbs(const fabric::Fabric& fabric, const topology::Device& device) {
  return fabric[device.node].type == NodeType::adapter &&
         device.part != topology::Device::Part::smi;
}

// Linux has fixed numbers for the first 32 devices, and takes a free major for the others.
DeviceNumber uverbs_number(unsigned index) {
  constexpr unsigned fixed = 32;
  return index < fixed ? DeviceNumber{231, 192 + index} : DeviceNumber{510, index - fixed};
}

ib_uverbs_query_port_resp port_attributes(const fabric::Fabric& fabric, const DevicePort& place) {
  namespace port_info = wire::port_info;
  constexpr std::uint8_t infiniband = 1;
  constexpr std::uint8_t ethernet = 2;
  const fabric::Port& port = fabric[place.id];
  const auto byte = [&](wire::Bits field) {
    return static_cast<std::uint8_t>(port.info.get_bits(field));
  };
  const Rate rate = place.is_ethernet ? port.supported.best() : port.rate();
  ib_uverbs_query_port_resp attributes{
      .port_cap_flags = capability_mask(port, place),
      .bad_pkey_cntr = port.info.get(port_info::p_key_violations),
      .qkey_viol_cntr = port.info.get(port_info::q_key_violations),
      .gid_tbl_len = port.info.get(port_info::guid_cap),
      .pkey_tbl_len = static_cast<std::uint16_t>(fabric.node_of(place.id).model->p_keys),
      .lid = raw(lid_of(fabric, place)),
      .sm_lid = raw(port.info.get(port_info::sm_lid)),
      .state = raw(state_of(fabric, place)),
      .max_mtu = byte(port_info::mtu_cap),
      .active_mtu = byte(port_info::neighbor_mtu),
      .lmc = byte(port_info::lmc),
      .max_vl_num = byte(port_info::vl_cap),
      .sm_sl = byte(port_info::sm_sl),
      .subnet_timeout = byte(port_info::subnet_timeout),
      .init_type_reply = byte(port_info::init_type_reply),
      .active_width = static_cast<std::uint8_t>(wire::encode(Widths{rate.width})),
      .active_speed = speed_bit(rate.speed),
      .phys_state = byte(port_info::physical_state),
      .link_layer = infiniband};
  if (!place.is_ethernet) return attributes;
  attributes.link_layer = ethernet;
  attributes.pkey_tbl_len = 1;
  attributes.phys_state = raw(wire::PhysicalState::link_up);
  return attributes;
}

}  // namespace ibtwin::host::verbs
