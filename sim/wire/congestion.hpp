// Congestion control attributes (IBA vol. 1, annex A10).
#pragma once

#include "sim/wire/mad.hpp"

namespace ibtwin::wire {

using CongestionData = Block<192>;
/// The log alone also takes the 32 bytes before the other attributes' place.
using CongestionLogData = Block<224>;

namespace congestion {
inline constexpr unsigned class_version = 2;
inline constexpr std::size_t data_offset = 64;
inline constexpr std::size_t log_offset = 32;
inline constexpr Field<std::uint64_t> key{.bit = 192, .width = 64};

inline constexpr Attribute info{0x0011};
inline constexpr Attribute key_info{0x0012};
inline constexpr Attribute log{0x0013};
inline constexpr Attribute switch_setting{0x0014};
inline constexpr Attribute switch_port_setting{0x0015};
inline constexpr Attribute adapter_setting{0x0016};
inline constexpr Attribute control_table{0x0017};
inline constexpr Attribute time_stamp{0x0018};
}  // namespace congestion

namespace congestion_info {
inline constexpr Field<unsigned> capabilities{.bit = 0, .width = 16};
inline constexpr Field<unsigned> table_blocks{.bit = 16, .width = 8};
inline constexpr unsigned has_credit_starvation = 0x1;
}  // namespace congestion_info

namespace congestion_key_info {
inline constexpr Field<std::uint64_t> key{.bit = 0, .width = 64};
inline constexpr Field<bool> protect{.bit = 64, .width = 1};
inline constexpr Field<unsigned> lease{.bit = 80, .width = 16};
inline constexpr Field<unsigned> violations{.bit = 96, .width = 16};
}  // namespace congestion_key_info

namespace congestion_log {
enum class Type : std::uint8_t { switch_log = 1, adapter_log = 2 };
inline constexpr Field<Type> type{.bit = 0, .width = 8};
inline constexpr Field<std::uint32_t> switch_time_stamp{.bit = 32, .width = 32};
inline constexpr Field<std::uint32_t> adapter_time_stamp{.bit = 64, .width = 32};
}  // namespace congestion_log

namespace switch_congestion {
/// From its lowest bit, which of these a Set means: the victim mask; the credit mask; threshold and
/// packet size; the starvation fields; the marking rate.
inline constexpr Field<std::uint32_t> control_map{.bit = 0, .width = 32};
/// Each mask has this many words, with port 0 in the last.
inline constexpr unsigned mask_words = 4;
inline constexpr Field<std::uint64_t> victim_mask{.bit = 32, .width = 64};
inline constexpr Field<std::uint64_t> credit_mask{.bit = 288, .width = 64};
inline constexpr Field<unsigned> threshold{.bit = 544, .width = 4};
inline constexpr Field<unsigned> packet_size{.bit = 552, .width = 8};
inline constexpr Field<unsigned> starvation_threshold{.bit = 560, .width = 4};
inline constexpr Field<unsigned> starvation_return_delay{.bit = 576, .width = 16};
inline constexpr Field<unsigned> marking_rate{.bit = 592, .width = 16};
}  // namespace switch_congestion

namespace switch_port_congestion {
inline constexpr unsigned ports_per_block = 32;
inline constexpr Field<std::uint32_t> element{.bit = 0, .width = 32};
inline constexpr std::uint32_t is_valid = 0x8000'0000;
}  // namespace switch_port_congestion

namespace adapter_congestion {
inline constexpr Field<unsigned> port_control{.bit = 0, .width = 16};
/// Which SLs' entries a Set means.
inline constexpr Field<unsigned> control_map{.bit = 16, .width = 16};
inline constexpr Field<std::uint64_t> entry{.bit = 32, .width = 64};
}  // namespace adapter_congestion

namespace congestion_table {
inline constexpr unsigned entries_per_block = 64;
inline constexpr Field<unsigned> limit{.bit = 0, .width = 16};
inline constexpr Field<unsigned> entry{.bit = 32, .width = 16};
}  // namespace congestion_table

namespace congestion_time {
/// In units of 1.024 microseconds.
inline constexpr Field<std::uint32_t> stamp{.bit = 0, .width = 32};
}  // namespace congestion_time

}  // namespace ibtwin::wire
