// Subnet management packets (IBA vol. 1, 14.2.1) and their smaller attributes (14.2.5).
#pragma once

#include "sim/wire/mad.hpp"

namespace ibtwin::wire {

using SmpData = Block<64>;

namespace smp {
inline constexpr std::size_t data_offset = 64;
inline constexpr unsigned max_hops = 63;
inline constexpr Field<bool> returning{.bit = 32, .width = 1};
inline constexpr Field<unsigned> hop_pointer{.bit = 48, .width = 8};
inline constexpr Field<unsigned> hop_count{.bit = 56, .width = 8};
inline constexpr Field<std::uint64_t> m_key{.bit = 192, .width = 64};
inline constexpr Field<Lid> dr_slid{.bit = 256, .width = 16};
inline constexpr Field<Lid> dr_dlid{.bit = 272, .width = 16};
inline constexpr Field<PortNumber> initial_path{.bit = 1024, .width = 8};
inline constexpr Field<PortNumber> return_path{.bit = 1536, .width = 8};

inline constexpr Attribute node_description{0x0010};
inline constexpr Attribute node_info{0x0011};
inline constexpr Attribute switch_info{0x0012};
inline constexpr Attribute guid_info{0x0014};
inline constexpr Attribute port_info{0x0015};
inline constexpr Attribute p_key_table{0x0016};
inline constexpr Attribute sl_to_vl_table{0x0017};
inline constexpr Attribute vl_arbitration_table{0x0018};
inline constexpr Attribute linear_forwarding_table{0x0019};
inline constexpr Attribute multicast_forwarding_table{0x001b};
inline constexpr Attribute sm_info{0x0020};
inline constexpr Attribute led_info{0x0031};
inline constexpr Attribute port_info_extended{0x0033};
inline constexpr Attribute mellanox_port_info{0xff90};
}  // namespace smp

/// Turns a Get or Set into its GetResp. A directed one keeps its direction in the status field.
constexpr void make_response(Mad& request, Status status) {
  request.set(mad::method, Method::get_response);
  request.set(mad::status, status);
  if (is_directed(request)) request.set(smp::returning, true);
}

namespace node_info {
inline constexpr Field<unsigned> base_version{.bit = 0, .width = 8};
inline constexpr Field<unsigned> class_version{.bit = 8, .width = 8};
inline constexpr Field<NodeType> type{.bit = 16, .width = 8};
inline constexpr Field<unsigned> port_count{.bit = 24, .width = 8};
inline constexpr Field<Guid> system_image_guid{.bit = 32, .width = 64};
inline constexpr Field<Guid> node_guid{.bit = 96, .width = 64};
inline constexpr Field<Guid> port_guid{.bit = 160, .width = 64};
inline constexpr Field<unsigned> partition_cap{.bit = 224, .width = 16};
inline constexpr Field<unsigned> device_id{.bit = 240, .width = 16};
inline constexpr Field<std::uint32_t> revision{.bit = 256, .width = 32};
inline constexpr Field<PortNumber> local_port{.bit = 288, .width = 8};
inline constexpr Field<std::uint32_t> vendor_id{.bit = 296, .width = 24};
}  // namespace node_info

namespace switch_info {
inline constexpr Field<unsigned> linear_cap{.bit = 0, .width = 16};
inline constexpr Field<unsigned> multicast_cap{.bit = 32, .width = 16};
inline constexpr Field<Lid> linear_top{.bit = 48, .width = 16};
inline constexpr Field<PortNumber> default_port{.bit = 64, .width = 8};
inline constexpr Field<PortNumber> default_multicast_primary{.bit = 72, .width = 8};
inline constexpr Field<PortNumber> default_multicast_not_primary{.bit = 80, .width = 8};
inline constexpr Field<unsigned> life_time{.bit = 88, .width = 5};
inline constexpr Field<bool> port_state_change{.bit = 93, .width = 1};
inline constexpr Field<unsigned> optimized_sl_to_vl{.bit = 94, .width = 2};
inline constexpr Field<unsigned> partition_enforcement_cap{.bit = 112, .width = 16};
inline constexpr Field<bool> inbound_enforcement_cap{.bit = 128, .width = 1};
inline constexpr Field<bool> outbound_enforcement_cap{.bit = 129, .width = 1};
inline constexpr Field<bool> filter_raw_inbound_cap{.bit = 130, .width = 1};
inline constexpr Field<bool> filter_raw_outbound_cap{.bit = 131, .width = 1};
inline constexpr Field<bool> enhanced_port0{.bit = 132, .width = 1};
inline constexpr Field<Lid> multicast_top{.bit = 144, .width = 16};
}  // namespace switch_info

// One block of each table is an array of these entries.
namespace table {
inline constexpr Field<Guid> guid{.bit = 0, .width = 64};
inline constexpr Field<PKey> p_key{.bit = 0, .width = 16};
inline constexpr Field<unsigned> virtual_lane{.bit = 0, .width = 4};
inline constexpr Field<unsigned> arbitration_entry{.bit = 0, .width = 16};
inline constexpr Field<PortNumber> exit_port{.bit = 0, .width = 8};
inline constexpr Field<std::uint16_t> port_mask{.bit = 0, .width = 16};

template <class T>
constexpr unsigned entries_per_block(Field<T> entry) {
  return SmpData::size * 8 / entry.width;
}
}  // namespace table

namespace led_info {
inline constexpr Field<bool> lit{.bit = 0, .width = 1};
}

}  // namespace ibtwin::wire
