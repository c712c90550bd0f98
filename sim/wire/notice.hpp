// The Notice that an SMA's trap carries (IBA vol. 1, 13.4.8.2 and 14.2.5.1).
#pragma once

#include "sim/wire/smp.hpp"

namespace ibtwin::wire {

enum class TrapNumber : std::uint16_t {
  link_state = 128,
  link_integrity = 129,
  buffer_overrun = 130,
  flow_control_watchdog = 131,
  local_change = 144,
  system_image_guid = 145,
  bad_m_key = 256,
  bad_p_key = 257,
  bad_q_key = 258,
  bad_p_key_at_switch = 259,
};

enum class NoticeType : std::uint8_t { urgent = 1, security = 2, informational = 4 };

namespace notice {
inline constexpr Field<bool> is_generic{.bit = 0, .width = 1};
inline constexpr Field<NoticeType> type{.bit = 1, .width = 7};
inline constexpr Field<NodeType> producer{.bit = 8, .width = 24};
inline constexpr Field<TrapNumber> trap_number{.bit = 32, .width = 16};
inline constexpr Field<Lid> issuer{.bit = 48, .width = 16};

namespace link_state {
inline constexpr Field<Lid> lid{.bit = 80, .width = 16};
}

namespace threshold {  // traps 129 to 131
inline constexpr Field<Lid> lid{.bit = 96, .width = 16};
inline constexpr Field<PortNumber> port{.bit = 112, .width = 8};
}  // namespace threshold

namespace local_change {
inline constexpr Field<Lid> lid{.bit = 96, .width = 16};
inline constexpr Field<bool> other_changes{.bit = 127, .width = 1};
inline constexpr Field<std::uint32_t> capability_mask{.bit = 128, .width = 32};
inline constexpr Field<bool> speed_enabled_changed{.bit = 173, .width = 1};
inline constexpr Field<bool> width_enabled_changed{.bit = 174, .width = 1};
inline constexpr Field<bool> description_changed{.bit = 175, .width = 1};
inline constexpr Field<unsigned> capability_mask2{.bit = 176, .width = 16};
}  // namespace local_change

namespace system_image {
inline constexpr Field<Lid> lid{.bit = 96, .width = 16};
inline constexpr Field<Guid> guid{.bit = 128, .width = 64};
}  // namespace system_image

namespace bad_m_key {
inline constexpr Field<Lid> lid{.bit = 96, .width = 16};
inline constexpr Field<Lid> dr_slid{.bit = 112, .width = 16};
inline constexpr Field<Method> method{.bit = 128, .width = 8};
inline constexpr Field<Attribute> attribute{.bit = 144, .width = 16};
inline constexpr Field<std::uint32_t> modifier{.bit = 160, .width = 32};
inline constexpr Field<std::uint64_t> m_key{.bit = 192, .width = 64};
inline constexpr Field<bool> directed{.bit = 264, .width = 1};
inline constexpr Field<bool> path_truncated{.bit = 265, .width = 1};
inline constexpr Field<unsigned> hop_count{.bit = 266, .width = 6};
inline constexpr Field<PortNumber> return_path{.bit = 272, .width = 8};
inline constexpr unsigned return_path_size = 30;
}  // namespace bad_m_key

namespace bad_key {  // traps 257 and 258
inline constexpr Field<Lid> source{.bit = 96, .width = 16};
inline constexpr Field<Lid> destination{.bit = 112, .width = 16};
inline constexpr Field<std::uint32_t> q_key{.bit = 128, .width = 32};
inline constexpr Field<PKey> p_key{.bit = 144, .width = 16};
inline constexpr Field<unsigned> sl{.bit = 160, .width = 4};
inline constexpr Field<QpNumber> source_qp{.bit = 168, .width = 24};
inline constexpr Field<QpNumber> destination_qp{.bit = 200, .width = 24};
inline constexpr Field<std::uint64_t> source_prefix{.bit = 224, .width = 64};
inline constexpr Field<Guid> source_guid{.bit = 288, .width = 64};
inline constexpr Field<std::uint64_t> destination_prefix{.bit = 352, .width = 64};
inline constexpr Field<Guid> destination_guid{.bit = 416, .width = 64};
}  // namespace bad_key

namespace bad_key_at_switch {  // trap 259, as OpenSM reads it
inline constexpr Field<unsigned> valid_fields{.bit = 80, .width = 16};
inline constexpr Field<Lid> source{.bit = 96, .width = 16};
inline constexpr Field<Lid> destination{.bit = 112, .width = 16};
inline constexpr Field<PKey> p_key{.bit = 128, .width = 16};
inline constexpr Field<unsigned> sl{.bit = 144, .width = 4};
inline constexpr Field<QpNumber> source_qp{.bit = 152, .width = 24};
inline constexpr Field<QpNumber> destination_qp{.bit = 184, .width = 24};
inline constexpr Field<std::uint64_t> source_prefix{.bit = 208, .width = 64};
inline constexpr Field<Guid> source_guid{.bit = 272, .width = 64};
inline constexpr Field<std::uint64_t> destination_prefix{.bit = 336, .width = 64};
inline constexpr Field<Guid> destination_guid{.bit = 400, .width = 64};
inline constexpr Field<Lid> switch_lid{.bit = 464, .width = 16};
inline constexpr Field<PortNumber> switch_port{.bit = 480, .width = 8};
}  // namespace bad_key_at_switch
}  // namespace notice

}  // namespace ibtwin::wire
