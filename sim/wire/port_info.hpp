// PortInfo (IBA vol. 1, 14.2.5.6) and the attributes that extend it.
#pragma once

#include "sim/wire/smp.hpp"

namespace ibtwin::wire {

enum class PortState : std::uint8_t { no_change = 0, down = 1, init = 2, armed = 3, active = 4 };

enum class PhysicalState : std::uint8_t {
  no_change = 0,
  sleep = 1,
  polling = 2,
  disabled = 3,
  link_up = 5,
};

enum class Mtu : std::uint8_t { bytes_256 = 1, bytes_2048 = 4, bytes_4096 = 5 };

constexpr std::uint32_t bytes_in(Mtu mtu) { return 128U << raw(mtu); }

/// How many data lanes a port has or uses.
enum class VlCount : std::uint8_t { no_change = 0, one = 1, two = 2, four = 3, eight = 4 };

namespace port_info {
inline constexpr Field<std::uint64_t> m_key{.bit = 0, .width = 64};
inline constexpr Field<std::uint64_t> gid_prefix{.bit = 64, .width = 64};
inline constexpr Field<Lid> lid{.bit = 128, .width = 16};
inline constexpr Field<Lid> sm_lid{.bit = 144, .width = 16};
inline constexpr Field<std::uint32_t> capability_mask{.bit = 160, .width = 32};
inline constexpr Field<unsigned> m_key_lease{.bit = 208, .width = 16};
inline constexpr Field<PortNumber> local_port{.bit = 224, .width = 8};
inline constexpr Field<unsigned> width_enabled{.bit = 232, .width = 8};
inline constexpr Field<unsigned> width_supported{.bit = 240, .width = 8};
inline constexpr Field<unsigned> width_active{.bit = 248, .width = 8};
inline constexpr Field<unsigned> speed_supported{.bit = 256, .width = 4};
inline constexpr Field<PortState> state{.bit = 260, .width = 4};
inline constexpr Field<PhysicalState> physical_state{.bit = 264, .width = 4};
inline constexpr Field<PhysicalState> link_down_default{.bit = 268, .width = 4};
inline constexpr Field<unsigned> m_key_protection{.bit = 272, .width = 2};
inline constexpr Field<unsigned> lmc{.bit = 277, .width = 3};
inline constexpr Field<unsigned> speed_active{.bit = 280, .width = 4};
inline constexpr Field<unsigned> speed_enabled{.bit = 284, .width = 4};
inline constexpr Field<Mtu> neighbor_mtu{.bit = 288, .width = 4};
inline constexpr Field<unsigned> sm_sl{.bit = 292, .width = 4};
inline constexpr Field<VlCount> vl_cap{.bit = 296, .width = 4};
inline constexpr Field<unsigned> vl_high_limit{.bit = 304, .width = 8};
inline constexpr Field<unsigned> vl_arbitration_high_cap{.bit = 312, .width = 8};
inline constexpr Field<unsigned> vl_arbitration_low_cap{.bit = 320, .width = 8};
inline constexpr Field<unsigned> init_type_reply{.bit = 328, .width = 4};
inline constexpr Field<Mtu> mtu_cap{.bit = 332, .width = 4};
inline constexpr Field<unsigned> vl_stall_count{.bit = 336, .width = 3};
inline constexpr Field<unsigned> hoq_life{.bit = 339, .width = 5};
inline constexpr Field<VlCount> operational_vls{.bit = 344, .width = 4};
inline constexpr Field<bool> enforce_inbound{.bit = 348, .width = 1};
inline constexpr Field<bool> enforce_outbound{.bit = 349, .width = 1};
inline constexpr Field<bool> filter_raw_inbound{.bit = 350, .width = 1};
inline constexpr Field<bool> filter_raw_outbound{.bit = 351, .width = 1};
inline constexpr Field<unsigned> m_key_violations{.bit = 352, .width = 16};
inline constexpr Field<unsigned> p_key_violations{.bit = 368, .width = 16};
inline constexpr Field<unsigned> q_key_violations{.bit = 384, .width = 16};
inline constexpr Field<unsigned> guid_cap{.bit = 400, .width = 8};
inline constexpr Field<bool> client_reregister{.bit = 408, .width = 1};
inline constexpr Field<unsigned> multicast_trap_suppression{.bit = 409, .width = 2};
inline constexpr Field<unsigned> subnet_timeout{.bit = 411, .width = 5};
inline constexpr Field<unsigned> response_time{.bit = 419, .width = 5};
inline constexpr Field<unsigned> local_phy_errors{.bit = 424, .width = 4};
inline constexpr Field<unsigned> overrun_errors{.bit = 428, .width = 4};
inline constexpr Field<unsigned> speed_ext2_active{.bit = 449, .width = 2};
inline constexpr Field<unsigned> speed_ext2_supported{.bit = 451, .width = 2};
inline constexpr Field<unsigned> speed_ext2_enabled{.bit = 453, .width = 3};
/// In units of 4 ns.
inline constexpr Field<unsigned> round_trip_latency{.bit = 456, .width = 24};
inline constexpr Field<unsigned> capability_mask2{.bit = 480, .width = 16};
inline constexpr Field<unsigned> speed_ext_active{.bit = 496, .width = 4};
inline constexpr Field<unsigned> speed_ext_supported{.bit = 500, .width = 4};
inline constexpr Field<unsigned> speed_ext_enabled{.bit = 507, .width = 5};
}  // namespace port_info

namespace capability {
inline constexpr std::uint32_t is_sm = 0x2;
inline constexpr std::uint32_t traps = 0x8;
inline constexpr std::uint32_t sl_mapping = 0x40;
inline constexpr std::uint32_t led_info = 0x200;
inline constexpr std::uint32_t sm_disabled = 0x400;
inline constexpr std::uint32_t system_image_guid = 0x800;
inline constexpr std::uint32_t switch_p_key_trap = 0x1000;
inline constexpr std::uint32_t extended_speeds = 0x4000;
inline constexpr std::uint32_t mask2 = 0x8000;
inline constexpr std::uint32_t communication_management = 0x1'0000;
inline constexpr std::uint32_t vendor_class = 0x10'0000;
inline constexpr std::uint32_t mask_notice = 0x40'0000;
inline constexpr std::uint32_t round_trip_latency = 0x100'0000;
inline constexpr std::uint32_t client_reregistration = 0x200'0000;
inline constexpr std::uint32_t local_changes_notice = 0x400'0000;
inline constexpr std::uint32_t multicast_trap_suppression = 0x2000'0000;
inline constexpr std::uint32_t multicast_top = 0x4000'0000;
}  // namespace capability

namespace capability2 {
inline constexpr unsigned port_info_extended = 0x2;
inline constexpr unsigned width_2x = 0x10;
inline constexpr unsigned hdr = 0x20;
inline constexpr unsigned ndr = 0x400;
inline constexpr unsigned extended_speeds2 = 0x800;
inline constexpr unsigned xdr = 0x1000;
}  // namespace capability2

enum class FecMode : std::uint8_t {
  none = 0,
  fire_code = 1,
  reed_solomon = 2,
  low_latency = 3,
  reed_solomon_544 = 4,
};

namespace port_info_extended {
inline constexpr Field<std::uint32_t> capability_mask{.bit = 0, .width = 32};
inline constexpr Field<FecMode> fec_active{.bit = 32, .width = 16};
inline constexpr std::uint32_t has_fec_modes = 0x1;

/// FDR, EDR, HDR and NDR each have a pair of masks.
inline constexpr unsigned speed_count = 4;
constexpr Field<std::uint16_t> fec_supported(unsigned speed) {
  return {.bit = 48 + 32 * speed, .width = 16};
}
constexpr Field<std::uint16_t> fec_enabled(unsigned speed) { return fec_supported(speed)[1]; }
}  // namespace port_info_extended

// FDR10 is Mellanox's own speed. PortInfo shows it as QDR, and bit 0 of these fields tells.
namespace mellanox_port_info {
inline constexpr Field<unsigned> state_change_enable{.bit = 24, .width = 8};
inline constexpr Field<unsigned> speed_supported{.bit = 56, .width = 8};
inline constexpr Field<unsigned> speed_enabled{.bit = 88, .width = 8};
inline constexpr Field<unsigned> speed_active{.bit = 120, .width = 8};
}  // namespace mellanox_port_info

}  // namespace ibtwin::wire
