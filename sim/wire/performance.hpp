// Performance management attributes (IBA vol. 1, 16.1).
#pragma once

#include "ibtwin/wire/mad.hpp"

namespace ibtwin::wire {

using PmaData = Block<192>;

namespace pma {
inline constexpr std::size_t data_offset = 64;
inline constexpr PortNumber all_ports{0xff};

inline constexpr Attribute port_counters{0x0012};
inline constexpr Attribute port_counters_extended{0x001d};

// Every attribute of counters starts with these.
inline constexpr Field<PortNumber> port_select{.bit = 8, .width = 8};
inline constexpr Field<unsigned> counter_select{.bit = 16, .width = 16};

// The bits of ClassPortInfo's two capability masks.
inline constexpr unsigned has_all_port_select = 0x100;
inline constexpr unsigned has_extended_width = 0x200;
inline constexpr unsigned has_xmit_wait = 0x1000;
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

}  // namespace ibtwin::wire
