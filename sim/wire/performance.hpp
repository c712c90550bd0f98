// Performance management attributes (IBA vol. 1, 16.1).
#pragma once

#include <chrono>

#include "sim/wire/mad.hpp"

namespace ibtwin::wire {

using PmaData = Block<192>;

namespace pma {
inline constexpr std::size_t data_offset = 64;
inline constexpr PortNumber all_ports{0xff};
/// The unit of samples and of PortXmitWait, as Mellanox's chips report it.
inline constexpr std::chrono::nanoseconds tick{32};

inline constexpr Attribute samples_control{0x0010};
inline constexpr Attribute samples_result{0x0011};
inline constexpr Attribute port_counters{0x0012};
inline constexpr Attribute rcv_error_details{0x0015};
inline constexpr Attribute xmit_discard_details{0x0016};
inline constexpr Attribute op_rcv_counters{0x0017};
inline constexpr Attribute flow_control_counters{0x0018};
inline constexpr Attribute vl_op_packets{0x0019};
inline constexpr Attribute vl_op_data{0x001a};
inline constexpr Attribute vl_flow_control_errors{0x001b};
inline constexpr Attribute vl_xmit_wait{0x001c};
inline constexpr Attribute port_counters_extended{0x001d};
inline constexpr Attribute extended_speeds_counters{0x001f};
inline constexpr Attribute switch_vl_congestion{0x0030};
inline constexpr Attribute rcv_congestion{0x0031};
inline constexpr Attribute sl_rcv_fecn{0x0032};
inline constexpr Attribute sl_rcv_becn{0x0033};
inline constexpr Attribute xmit_congestion{0x0034};
inline constexpr Attribute vl_xmit_time_congested{0x0035};
inline constexpr Attribute sl_xmit_data{0x0036};
inline constexpr Attribute sl_rcv_data{0x0037};

// Every attribute of counters starts with these.
inline constexpr Field<PortNumber> port_select{.bit = 8, .width = 8};
inline constexpr Field<unsigned> counter_select{.bit = 16, .width = 16};

// The optional attributes are plain rows of counters of one width.
inline constexpr Field<std::uint64_t> row_of_2{.bit = 32, .width = 2};
inline constexpr Field<std::uint64_t> row_of_16{.bit = 32, .width = 16};
inline constexpr Field<std::uint64_t> row_of_32{.bit = 32, .width = 32};

// The bits of ClassPortInfo's two capability masks.
inline constexpr unsigned has_all_port_select = 0x100;
inline constexpr unsigned has_extended_width = 0x200;
inline constexpr unsigned has_xmit_wait = 0x1000;
inline constexpr unsigned has_rs_fec_counters = 0x4000;
inline constexpr unsigned has_qp1_dropped = 0x8000;
inline constexpr unsigned has_extended_error_counters = 0x2;
}  // namespace pma

namespace port_counters {
inline constexpr Field<std::uint64_t> symbol_errors{.bit = 32, .width = 16};
inline constexpr Field<std::uint64_t> link_error_recovery{.bit = 48, .width = 8};
inline constexpr Field<std::uint64_t> link_downed{.bit = 56, .width = 8};
inline constexpr Field<std::uint64_t> rcv_errors{.bit = 64, .width = 16};
inline constexpr Field<std::uint64_t> rcv_remote_physical_errors{.bit = 80, .width = 16};
inline constexpr Field<std::uint64_t> rcv_switch_relay_errors{.bit = 96, .width = 16};
inline constexpr Field<std::uint64_t> xmit_discards{.bit = 112, .width = 16};
inline constexpr Field<std::uint64_t> xmit_constraint_errors{.bit = 128, .width = 8};
inline constexpr Field<std::uint64_t> rcv_constraint_errors{.bit = 136, .width = 8};
inline constexpr Field<unsigned> counter_select2{.bit = 144, .width = 8};
inline constexpr Field<std::uint64_t> local_link_integrity_errors{.bit = 152, .width = 4};
inline constexpr Field<std::uint64_t> excessive_buffer_overruns{.bit = 156, .width = 4};
inline constexpr Field<std::uint64_t> qp1_dropped{.bit = 160, .width = 16};
inline constexpr Field<std::uint64_t> vl15_dropped{.bit = 176, .width = 16};
inline constexpr Field<std::uint64_t> xmit_data{.bit = 192, .width = 32};
inline constexpr Field<std::uint64_t> rcv_data{.bit = 224, .width = 32};
inline constexpr Field<std::uint64_t> xmit_packets{.bit = 256, .width = 32};
inline constexpr Field<std::uint64_t> rcv_packets{.bit = 288, .width = 32};
inline constexpr Field<std::uint64_t> xmit_wait{.bit = 320, .width = 32};
}  // namespace port_counters

namespace port_counters_extended {
inline constexpr Field<unsigned> counter_select2{.bit = 32, .width = 32};
inline constexpr Field<std::uint64_t> xmit_data{.bit = 64, .width = 64};
inline constexpr Field<std::uint64_t> rcv_data{.bit = 128, .width = 64};
inline constexpr Field<std::uint64_t> xmit_packets{.bit = 192, .width = 64};
inline constexpr Field<std::uint64_t> rcv_packets{.bit = 256, .width = 64};
inline constexpr Field<std::uint64_t> unicast_xmit_packets{.bit = 320, .width = 64};
inline constexpr Field<std::uint64_t> unicast_rcv_packets{.bit = 384, .width = 64};
inline constexpr Field<std::uint64_t> multicast_xmit_packets{.bit = 448, .width = 64};
inline constexpr Field<std::uint64_t> multicast_rcv_packets{.bit = 512, .width = 64};
/// The first of PortCounters' error counters, which follow here again at full width.
inline constexpr Field<std::uint64_t> errors{.bit = 576, .width = 64};
}  // namespace port_counters_extended

namespace extended_speeds_counters {
inline constexpr unsigned lane_count = 12;
inline constexpr Field<std::uint64_t> counter_select{.bit = 64, .width = 64};
inline constexpr Field<std::uint64_t> sync_header_errors{.bit = 128, .width = 16};
inline constexpr Field<std::uint64_t> unknown_blocks{.bit = 144, .width = 16};
inline constexpr Field<std::uint64_t> lane_errors{.bit = 160, .width = 16};
inline constexpr Field<std::uint64_t> lane_corrected_blocks{.bit = 352, .width = 32};
inline constexpr Field<std::uint64_t> lane_uncorrectable_blocks{.bit = 736, .width = 32};
// A link with Reed-Solomon correction has these in place of the three above.
inline constexpr Field<std::uint64_t> lane_corrected_symbols{.bit = 352, .width = 32};
inline constexpr Field<std::uint64_t> corrected_blocks{.bit = 1120, .width = 32};
inline constexpr Field<std::uint64_t> uncorrectable_blocks{.bit = 1152, .width = 32};
inline constexpr Field<std::uint64_t> corrected_symbols{.bit = 1184, .width = 32};
}  // namespace extended_speeds_counters

enum class SampleStatus : std::uint8_t { done = 0, waiting = 1, running = 2 };

namespace samples_control {
inline constexpr unsigned counter_count = 15;
inline constexpr Field<unsigned> opcode{.bit = 0, .width = 8};
inline constexpr Field<unsigned> tick{.bit = 16, .width = 8};
inline constexpr Field<unsigned> counter_width{.bit = 29, .width = 3};
inline constexpr Field<SampleStatus> status{.bit = 94, .width = 2};
inline constexpr Field<std::uint64_t> option_mask{.bit = 96, .width = 64};
inline constexpr Field<std::uint32_t> start{.bit = 224, .width = 32};
inline constexpr Field<std::uint32_t> interval{.bit = 256, .width = 32};
inline constexpr Field<unsigned> tag{.bit = 288, .width = 16};
inline constexpr Field<unsigned> counter_select{.bit = 304, .width = 16};

/// What each counter can sample. A reserved bit follows the tenth.
constexpr Field<unsigned> counter_mask(unsigned index) {
  return {.bit = 34 + 3 * index + (index < 10 ? 0 : 1), .width = 3};
}

// OptionMask tells which optional attributes the agent has.
inline constexpr std::uint64_t has_details = 0xffc0;
/// With them, the counters by opcode and those of flow control.
inline constexpr std::uint64_t has_per_vl_counters = 0xff'0000;
inline constexpr std::uint64_t has_switch_vl_congestion = 0x0001'0000'0000'0000;
inline constexpr std::uint64_t has_congestion_counters = 0x007e'0000'0000'0000;
inline constexpr std::uint64_t has_per_sl_data = 0x0180'0000'0000'0000;
}  // namespace samples_control

namespace samples_result {
inline constexpr Field<unsigned> tag{.bit = 0, .width = 16};
inline constexpr Field<SampleStatus> status{.bit = 30, .width = 2};
inline constexpr Field<std::uint64_t> counter{.bit = 32, .width = 32};
}  // namespace samples_result

}  // namespace ibtwin::wire
