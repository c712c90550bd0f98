// The records of subnet administration (IBA vol. 1, 15.2.5).
#pragma once

#include "sim/wire/sa.hpp"

namespace ibtwin::wire::sa {

template <class... Width>
constexpr auto widths(Width... each) {
  return std::array{static_cast<std::uint16_t>(each)...};
}

/// Every record about one port or switch starts with it.
inline constexpr Field<Lid> record_lid{.bit = 0, .width = 16};
/// Where such a record holds the SMP's attribute: after a short identifier, or before a table.
inline constexpr std::size_t info_offset = 4;
inline constexpr std::size_t table_offset = 8;

namespace node_record {
inline constexpr auto components = widths(16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512);
inline constexpr Layout layout{Attribute{0x11}, 112, components};
inline constexpr std::size_t description_offset = 44;
}  // namespace node_record

namespace port_info_record {
inline constexpr auto components = widths(
    16, 8, 8, 64, 64, 16, 16, 32, 16, 16, 8, 8, 8, 8, 4, 4, 4, 4, 2, 3, 3, 4, 4, 4, 4, 4, 4, 8, 8,
    8, 4, 4, 3, 5, 4, 1, 1, 1, 1, 16, 16, 16, 8, 1, 2, 5, 3, 5, 4, 4, 16, 8, 24, 16, 4, 4, 3, 5);
inline constexpr Layout layout{Attribute{0x12}, 72, components};
inline constexpr Field<PortNumber> port{.bit = 16, .width = 8};
inline constexpr Field<unsigned> options{.bit = 24, .width = 8};
inline constexpr unsigned knows_extended_speeds = 0x80;
/// In the attribute modifier: a port matches if it has at least the capabilities asked for.
inline constexpr std::uint32_t match_capabilities = 0x8000'0000;
}  // namespace port_info_record

namespace sl_to_vl_record {
inline constexpr auto components = widths(16, 8, 8);
inline constexpr Layout layout{Attribute{0x13}, 16, components};
inline constexpr Field<unsigned> entry{.bit = 16, .width = 8};
inline constexpr Field<unsigned> exit{.bit = 24, .width = 8};
inline constexpr Field<std::uint64_t> mapping{.bit = 64, .width = 64};
}  // namespace sl_to_vl_record

namespace switch_info_record {
inline constexpr auto components = widths(16);
inline constexpr Layout layout{Attribute{0x14}, 24, components};
}  // namespace switch_info_record

namespace linear_record {
inline constexpr auto components = widths(16, 16);
inline constexpr Layout layout{Attribute{0x15}, 72, components};
inline constexpr Field<unsigned> block{.bit = 16, .width = 16};
}  // namespace linear_record

namespace multicast_table_record {
inline constexpr auto components = widths(16, 4, 3, 9);
inline constexpr Layout layout{Attribute{0x17}, 72, components};
inline constexpr Field<unsigned> position{.bit = 16, .width = 4};
inline constexpr Field<unsigned> block{.bit = 23, .width = 9};
}  // namespace multicast_table_record

namespace sm_info_record {
inline constexpr auto components = widths(16, 16, 64, 64, 32, 4, 4);
inline constexpr Layout layout{Attribute{0x18}, 32, components};
}  // namespace sm_info_record

namespace link_record {
inline constexpr auto components = widths(16, 8, 8, 16);
inline constexpr Layout layout{Attribute{0x20}, 8, components};
inline constexpr Field<PortNumber> from_port{.bit = 16, .width = 8};
inline constexpr Field<PortNumber> to_port{.bit = 24, .width = 8};
inline constexpr Field<Lid> to_lid{.bit = 32, .width = 16};
}  // namespace link_record

namespace guid_record {
inline constexpr auto components = widths(16, 8, 8, 32, 64, 64, 64, 64, 64, 64, 64, 64);
inline constexpr Layout layout{Attribute{0x30}, 72, components};
inline constexpr Field<unsigned> block{.bit = 16, .width = 8};
inline constexpr Field<Guid> guid{.bit = 64, .width = 64};
inline constexpr unsigned guids_per_block = 8;
}  // namespace guid_record

namespace service_record {
inline constexpr auto components =
    widths(64, 128, 16, 16, 32, 128, 512, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 16, 16,
           16, 16, 16, 16, 16, 16, 32, 32, 32, 32, 64, 64);
inline constexpr Layout layout{Attribute{0x31}, 176, components};
inline constexpr Field<std::uint64_t> id{.bit = 0, .width = 64};
inline constexpr GidField gid{64};
inline constexpr Field<PKey> p_key{.bit = 192, .width = 16};
inline constexpr Field<unsigned> reserved{.bit = 208, .width = 16};
inline constexpr Field<std::uint32_t> lease{.bit = 224, .width = 32};
/// The first of its two halves.
inline constexpr Field<std::uint64_t> key{.bit = 256, .width = 64};
inline constexpr std::uint32_t for_ever = 0xffff'ffff;
}  // namespace service_record

namespace p_key_record {
inline constexpr auto components = widths(16, 16, 8);
inline constexpr Layout layout{Attribute{0x33}, 72, components};
inline constexpr Field<unsigned> block{.bit = 16, .width = 16};
/// OpenSM answers with the low byte first, and saquery reads it so.
inline constexpr Field<unsigned> answered_block{.bit = 16, .width = 8};
inline constexpr Field<PortNumber> port{.bit = 32, .width = 8};
}  // namespace p_key_record

namespace path_record {
inline constexpr auto components =
    widths(8, 56, 128, 128, 16, 16, 1, 3, 20, 8, 8, 1, 7, 16, 12, 4, 2, 6, 2, 6, 2, 6, 8);
inline constexpr Layout layout{Attribute{0x35}, 64, components};
inline constexpr Field<unsigned> service_id_high{.bit = 0, .width = 8};
inline constexpr Field<std::uint64_t> service_id_low{.bit = 8, .width = 56};
inline constexpr Field<std::uint64_t> service_id{.bit = 0, .width = 64};
inline constexpr GidField destination_gid{64};
inline constexpr GidField source_gid{192};
inline constexpr Field<Lid> destination_lid{.bit = 320, .width = 16};
inline constexpr Field<Lid> source_lid{.bit = 336, .width = 16};
inline constexpr Field<bool> raw_traffic{.bit = 352, .width = 1};
inline constexpr Field<std::uint32_t> flow_label{.bit = 356, .width = 20};
inline constexpr Field<unsigned> hop_limit{.bit = 376, .width = 8};
inline constexpr Field<unsigned> traffic_class{.bit = 384, .width = 8};
inline constexpr Field<bool> reversible{.bit = 392, .width = 1};
inline constexpr Field<unsigned> path_count{.bit = 393, .width = 7};
inline constexpr Field<PKey> p_key{.bit = 400, .width = 16};
inline constexpr Field<unsigned> qos_class{.bit = 416, .width = 12};
inline constexpr Field<unsigned> sl{.bit = 428, .width = 4};
inline constexpr SelectedField mtu{432};
inline constexpr SelectedField rate{440};
inline constexpr SelectedField life{448};
inline constexpr Field<unsigned> preference{.bit = 456, .width = 8};
}  // namespace path_record

namespace vl_arbitration_record {
inline constexpr auto components = widths(16, 8, 8);
inline constexpr Layout layout{Attribute{0x36}, 72, components};
inline constexpr Field<PortNumber> port{.bit = 16, .width = 8};
inline constexpr Field<unsigned> block{.bit = 24, .width = 8};
}  // namespace vl_arbitration_record

namespace member_record {
inline constexpr auto components =
    widths(128, 128, 32, 16, 2, 6, 8, 16, 2, 6, 2, 6, 4, 20, 8, 4, 4, 8);
inline constexpr Layout layout{Attribute{0x38}, 56, components};
inline constexpr GidField group_gid{0};
inline constexpr GidField port_gid{128};
inline constexpr Field<std::uint32_t> q_key{.bit = 256, .width = 32};
inline constexpr Field<Lid> lid{.bit = 288, .width = 16};
inline constexpr SelectedField mtu{304};
inline constexpr Field<unsigned> traffic_class{.bit = 312, .width = 8};
inline constexpr Field<PKey> p_key{.bit = 320, .width = 16};
inline constexpr SelectedField rate{336};
inline constexpr SelectedField life{344};
inline constexpr Field<unsigned> sl{.bit = 352, .width = 4};
inline constexpr Field<std::uint32_t> flow_label{.bit = 356, .width = 20};
inline constexpr Field<unsigned> hop_limit{.bit = 376, .width = 8};
inline constexpr Field<unsigned> scope{.bit = 384, .width = 4};
inline constexpr Field<unsigned> join_state{.bit = 388, .width = 4};
/// The IBA has it in the top bit of this byte, but OpenSM and saquery agree on the lowest.
inline constexpr Field<bool> proxy_join{.bit = 399, .width = 1};

inline constexpr unsigned full_member = 0x1;
inline constexpr unsigned send_only_full_member = 0x8;
inline constexpr unsigned link_local_scope = 2;
}  // namespace member_record

namespace multi_path_record {
inline constexpr auto components =
    widths(1, 3, 20, 8, 8, 1, 7, 16, 12, 4, 2, 6, 2, 6, 2, 6, 8, 2, 6, 8, 8, 56);
inline constexpr Layout layout{Attribute{0x3a}, 24, components};
/// It starts with a PathRecord's fields from RawTraffic to PacketLifeTime.
using PathFields = Block<13>;
inline constexpr Field<unsigned> service_id_high{.bit = 104, .width = 8};
inline constexpr Field<unsigned> source_count{.bit = 120, .width = 8};
inline constexpr Field<unsigned> destination_count{.bit = 128, .width = 8};
inline constexpr Field<std::uint64_t> service_id_low{.bit = 136, .width = 56};
}  // namespace multi_path_record

namespace inform_info {  // 13.4.8.3
inline constexpr Layout layout{.attribute = Attribute{0x03}, .size = 36};
inline constexpr GidField gid{0};
inline constexpr Field<Lid> first_lid{.bit = 128, .width = 16};
inline constexpr Field<Lid> last_lid{.bit = 144, .width = 16};
inline constexpr Field<unsigned> is_generic{.bit = 176, .width = 8};
inline constexpr Field<unsigned> subscribe{.bit = 184, .width = 8};
inline constexpr Field<unsigned> type{.bit = 192, .width = 16};
inline constexpr Field<unsigned> trap_number{.bit = 208, .width = 16};
inline constexpr Field<QpNumber> qp{.bit = 224, .width = 24};
inline constexpr Field<unsigned> response_time{.bit = 251, .width = 5};
inline constexpr Field<unsigned> producer{.bit = 264, .width = 24};
}  // namespace inform_info

namespace inform_record {
inline constexpr auto components =
    widths(128, 16, 48, 128, 16, 16, 16, 8, 8, 16, 16, 24, 3, 5, 8, 24);
inline constexpr Layout layout{Attribute{0xf3}, 64, components};
inline constexpr GidField subscriber{0};
inline constexpr std::size_t inform_info_offset = 24;
}  // namespace inform_record

/// What the Notice of a Report has beyond that of an SMP.
namespace report {
enum class Event : std::uint16_t {
  port_in_service = 64,
  port_out_of_service = 65,
  group_created = 66,
  group_deleted = 67,
};
inline constexpr unsigned subnet_management_type = 3;
inline constexpr unsigned class_manager_producer = 4;
inline constexpr GidField subject{128};
inline constexpr GidField issuer{512};
}  // namespace report

}  // namespace ibtwin::wire::sa
