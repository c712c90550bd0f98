// Every field must lie where libibmad, or for what that lacks OpenSM's structures, put it.
// The vendor class is in neither; the tests with vendstat and ibdiagnet check its layouts.
#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include "sim/wire/congestion.hpp"
#include "sim/wire/notice.hpp"
#include "sim/wire/performance.hpp"
#include "sim/wire/port_info.hpp"
#include "sim/wire/rmpp.hpp"

namespace ibtwin::wire {
namespace {

/// Its bytes differ, and its top and bottom bits are set, so order and width both show.
std::uint64_t pattern(Bits field) {
  return (0x0123'4567'89ab'cdefU & field.max()) | std::uint64_t{1} << (field.width - 1);
}

Mad written_by_us(Bits field, std::uint64_t value) {
  Mad bytes;
  bytes.set_bits(field, value);
  return bytes;
}

Mad written_by_libibmad(MAD_FIELDS field, unsigned width, std::uint64_t value) {
  Mad bytes;
  if (width == 64) {
    mad_set_field64(bytes.bytes.data(), 0, field, value);
  } else {
    mad_set_field(bytes.bytes.data(), 0, field, static_cast<std::uint32_t>(value));
  }
  return bytes;
}

struct Pair {
  Bits ours;
  int theirs;
};

void expect_same(std::initializer_list<Pair> pairs) {
  for (const auto& [ours, number] : pairs) {
    const auto theirs = static_cast<MAD_FIELDS>(number);
    SCOPED_TRACE(mad_field_name(theirs));
    const Mad expected = written_by_libibmad(theirs, ours.width, pattern(ours));
    EXPECT_EQ(written_by_us(ours, pattern(ours)).bytes, expected.bytes);
    EXPECT_EQ(expected.get_bits(ours), pattern(ours));
    Mad ones;
    ones.bytes.fill(0xff);
    if (ours.width < 64) {
      EXPECT_EQ(mad_get_field(ones.bytes.data(), 0, theirs), ours.max());
    }
  }
}

template <class T>
void expect_same_row(Field<T> first, unsigned count, MAD_FIELDS their_first) {
  for (unsigned index = 0; index < count; ++index) {
    expect_same({{first[index], their_first + static_cast<int>(index)}});
  }
}

/// For fields that follow each other in a C structure, from that byte on.
void expect_packed(unsigned byte, std::initializer_list<Bits> fields) {
  unsigned bit = 8 * byte;
  for (const Bits field : fields) {
    EXPECT_EQ(field.bit, bit) << "in the run from byte " << byte;
    bit += field.width;
  }
}

TEST(Layout, Headers) {
  expect_same({{mad::base_version, IB_MAD_BASEVER_F},
               {mad::mgmt_class, IB_MAD_MGMTCLASS_F},
               {mad::class_version, IB_MAD_CLASSVER_F},
               {mad::response_bit, IB_MAD_RESPONSE_F},
               {Bits{.bit = mad::method.bit + 1, .width = mad::method.width - 1}, IB_MAD_METHOD_F},
               {mad::status, IB_MAD_STATUS_F},
               {mad::tid, IB_MAD_TRID_F},
               {mad::attribute, IB_MAD_ATTRID_F},
               {mad::modifier, IB_MAD_ATTRMOD_F},
               {mad::oui, IB_VEND2_OUI_F},
               {smp::returning, IB_DRSMP_DIRECTION_F},
               {smp::hop_pointer, IB_DRSMP_HOPPTR_F},
               {smp::hop_count, IB_DRSMP_HOPCNT_F},
               {smp::m_key, IB_MAD_MKEY_F},
               {smp::dr_slid, IB_DRSMP_DRSLID_F},
               {smp::dr_dlid, IB_DRSMP_DRDLID_F},
               {congestion::key, IB_CC_CCKEY_F},
               {rmpp::version, IB_SA_RMPP_VERS_F},
               {rmpp::type, IB_SA_RMPP_TYPE_F},
               {rmpp::flags, IB_SA_RMPP_FLAGS_F},
               {rmpp::status, IB_SA_RMPP_STATUS_F},
               {rmpp::segment, IB_SA_RMPP_SEGNUM_F},
               {rmpp::payload_length, IB_SA_RMPP_LEN_F},
               {rmpp::new_window, IB_SA_RMPP_NEWWIN_F}});
  EXPECT_EQ(smp::data_offset, IB_SMP_DATA_OFFS);
  EXPECT_EQ(pma::data_offset, IB_PC_DATA_OFFS);
  EXPECT_EQ(congestion::data_offset, IB_CC_DATA_OFFS);
  EXPECT_EQ(congestion::log_offset, IB_CC_LOG_DATA_OFFS);
}

TEST(Layout, Paths) {
  std::array<std::uint8_t, 64> path{};
  path[63] = 7;
  Mad smp;
  mad_set_array(smp.bytes.data(), 0, IB_DRSMP_PATH_F, path.data());
  path[1] = 9;
  mad_set_array(smp.bytes.data(), 0, IB_DRSMP_RPATH_F, path.data());
  EXPECT_EQ(smp.get(smp::initial_path[63]), PortNumber{7});
  EXPECT_EQ(smp.get(smp::return_path[1]), PortNumber{9});
}

TEST(Layout, ClassPortInfo) {
  namespace field = class_port_info;
  expect_same({{field::base_version, IB_CPI_BASEVER_F},
               {field::class_version, IB_CPI_CLASSVER_F},
               {field::capability_mask, IB_CPI_CAPMASK_F},
               {field::capability_mask2, IB_CPI_CAPMASK2_F},
               {field::response_time, IB_CPI_RESP_TIME_VALUE_F}});
}

TEST(Layout, NodeInfo) {
  namespace field = node_info;
  expect_same({{field::base_version, IB_NODE_BASE_VERS_F},
               {field::class_version, IB_NODE_CLASS_VERS_F},
               {field::type, IB_NODE_TYPE_F},
               {field::port_count, IB_NODE_NPORTS_F},
               {field::system_image_guid, IB_NODE_SYSTEM_GUID_F},
               {field::node_guid, IB_NODE_GUID_F},
               {field::port_guid, IB_NODE_PORT_GUID_F},
               {field::partition_cap, IB_NODE_PARTITION_CAP_F},
               {field::device_id, IB_NODE_DEVID_F},
               {field::revision, IB_NODE_REVISION_F},
               {field::local_port, IB_NODE_LOCAL_PORT_F},
               {field::vendor_id, IB_NODE_VENDORID_F}});
}

TEST(Layout, SwitchInfo) {
  namespace field = switch_info;
  expect_same({{field::linear_cap, IB_SW_LINEAR_FDB_CAP_F},
               {field::multicast_cap, IB_SW_MCAST_FDB_CAP_F},
               {field::linear_top, IB_SW_LINEAR_FDB_TOP_F},
               {field::default_port, IB_SW_DEF_PORT_F},
               {field::default_multicast_primary, IB_SW_DEF_MCAST_PRIM_F},
               {field::default_multicast_not_primary, IB_SW_DEF_MCAST_NOT_PRIM_F},
               {field::life_time, IB_SW_LIFE_TIME_F},
               {field::port_state_change, IB_SW_STATE_CHANGE_F},
               {field::optimized_sl_to_vl, IB_SW_OPT_SLTOVL_MAPPING_F},
               {field::partition_enforcement_cap, IB_SW_PARTITION_ENFORCE_CAP_F},
               {field::inbound_enforcement_cap, IB_SW_PARTITION_ENF_INB_F},
               {field::outbound_enforcement_cap, IB_SW_PARTITION_ENF_OUTB_F},
               {field::filter_raw_inbound_cap, IB_SW_FILTER_RAW_INB_F},
               {field::filter_raw_outbound_cap, IB_SW_FILTER_RAW_OUTB_F},
               {field::enhanced_port0, IB_SW_ENHANCED_PORT0_F},
               {field::multicast_top, IB_SW_MCAST_FDB_TOP_F}});
}

TEST(Layout, PortInfo) {
  namespace field = port_info;
  expect_same({{field::m_key, IB_PORT_MKEY_F},
               {field::gid_prefix, IB_PORT_GID_PREFIX_F},
               {field::lid, IB_PORT_LID_F},
               {field::sm_lid, IB_PORT_SMLID_F},
               {field::capability_mask, IB_PORT_CAPMASK_F},
               {field::m_key_lease, IB_PORT_MKEY_LEASE_F},
               {field::local_port, IB_PORT_LOCAL_PORT_F},
               {field::width_enabled, IB_PORT_LINK_WIDTH_ENABLED_F},
               {field::width_supported, IB_PORT_LINK_WIDTH_SUPPORTED_F},
               {field::width_active, IB_PORT_LINK_WIDTH_ACTIVE_F},
               {field::speed_supported, IB_PORT_LINK_SPEED_SUPPORTED_F},
               {field::state, IB_PORT_STATE_F},
               {field::physical_state, IB_PORT_PHYS_STATE_F},
               {field::link_down_default, IB_PORT_LINK_DOWN_DEF_F},
               {field::m_key_protection, IB_PORT_MKEY_PROT_BITS_F},
               {field::lmc, IB_PORT_LMC_F},
               {field::speed_active, IB_PORT_LINK_SPEED_ACTIVE_F},
               {field::speed_enabled, IB_PORT_LINK_SPEED_ENABLED_F},
               {field::neighbor_mtu, IB_PORT_NEIGHBOR_MTU_F},
               {field::sm_sl, IB_PORT_SMSL_F},
               {field::vl_cap, IB_PORT_VL_CAP_F},
               {field::vl_high_limit, IB_PORT_VL_HIGH_LIMIT_F},
               {field::vl_arbitration_high_cap, IB_PORT_VL_ARBITRATION_HIGH_CAP_F},
               {field::vl_arbitration_low_cap, IB_PORT_VL_ARBITRATION_LOW_CAP_F},
               {field::init_type_reply, IB_PORT_INIT_TYPE_REPLY_F},
               {field::mtu_cap, IB_PORT_MTU_CAP_F},
               {field::vl_stall_count, IB_PORT_VL_STALL_COUNT_F},
               {field::hoq_life, IB_PORT_HOQ_LIFE_F},
               {field::operational_vls, IB_PORT_OPER_VLS_F},
               {field::enforce_inbound, IB_PORT_PART_EN_INB_F},
               {field::enforce_outbound, IB_PORT_PART_EN_OUTB_F},
               {field::filter_raw_inbound, IB_PORT_FILTER_RAW_INB_F},
               {field::filter_raw_outbound, IB_PORT_FILTER_RAW_OUTB_F},
               {field::m_key_violations, IB_PORT_MKEY_VIOL_F},
               {field::p_key_violations, IB_PORT_PKEY_VIOL_F},
               {field::q_key_violations, IB_PORT_QKEY_VIOL_F},
               {field::guid_cap, IB_PORT_GUID_CAP_F},
               {field::client_reregister, IB_PORT_CLIENT_REREG_F},
               {field::subnet_timeout, IB_PORT_SUBN_TIMEOUT_F},
               {field::response_time, IB_PORT_RESP_TIME_VAL_F},
               {field::local_phy_errors, IB_PORT_LOCAL_PHYS_ERR_F},
               {field::overrun_errors, IB_PORT_OVERRUN_ERR_F},
               {field::capability_mask2, IB_PORT_CAPMASK2_F},
               {field::speed_ext_active, IB_PORT_LINK_SPEED_EXT_ACTIVE_F},
               {field::speed_ext_supported, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F},
               {field::speed_ext_enabled, IB_PORT_LINK_SPEED_EXT_ENABLED_F}});
}

TEST(Layout, PortInfoExtended) {
  namespace field = port_info_extended;
  expect_same({{field::capability_mask, IB_PORT_EXT_CAPMASK_F},
               {field::fec_active, IB_PORT_EXT_FEC_MODE_ACTIVE_F},
               {field::fec_supported(0), IB_PORT_EXT_FDR_FEC_MODE_SUPPORTED_F},
               {field::fec_enabled(0), IB_PORT_EXT_FDR_FEC_MODE_ENABLED_F},
               {field::fec_supported(1), IB_PORT_EXT_EDR_FEC_MODE_SUPPORTED_F},
               {field::fec_enabled(1), IB_PORT_EXT_EDR_FEC_MODE_ENABLED_F}});
  // libibmad's table forgets to swap the later ones within their words. This is OpenSM's order.
  expect_packed(14, {field::fec_supported(2), field::fec_enabled(2), field::fec_supported(3),
                     field::fec_enabled(3)});
}

TEST(Layout, MellanoxPortInfo) {
  namespace field = mellanox_port_info;
  expect_same({{field::state_change_enable, IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F},
               {field::speed_supported, IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F},
               {field::speed_enabled, IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F},
               {field::speed_active, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F}});
}

TEST(Layout, Notice) {
  namespace field = notice;
  expect_same({{field::is_generic, IB_NOTICE_IS_GENERIC_F},
               {field::type, IB_NOTICE_TYPE_F},
               {field::producer, IB_NOTICE_PRODUCER_F},
               {field::trap_number, IB_NOTICE_TRAP_NUMBER_F},
               {field::issuer, IB_NOTICE_ISSUER_LID_F},
               {field::link_state::lid, IB_NOTICE_DATA_LID_F},
               {field::local_change::lid, IB_NOTICE_DATA_144_LID_F},
               {field::local_change::capability_mask, IB_NOTICE_DATA_144_CAPMASK_F}});
}

TEST(Layout, NoticeDetails) {
  using namespace notice;
  expect_packed(12, {threshold::lid, threshold::port});
  expect_packed(12, {system_image::lid});
  expect_packed(16, {system_image::guid});
  expect_packed(12, {bad_m_key::lid, bad_m_key::dr_slid, bad_m_key::method});
  expect_packed(18, {bad_m_key::attribute, bad_m_key::modifier, bad_m_key::m_key});
  expect_packed(33, {bad_m_key::directed, bad_m_key::path_truncated, bad_m_key::hop_count,
                     bad_m_key::return_path});
  expect_packed(12, {bad_key::source, bad_key::destination, bad_key::q_key, bad_key::sl});
  expect_packed(18, {bad_key::p_key});
  expect_packed(21, {bad_key::source_qp});
  expect_packed(25, {bad_key::destination_qp, bad_key::source_prefix, bad_key::source_guid,
                     bad_key::destination_prefix, bad_key::destination_guid});
  expect_packed(22, {local_change::capability_mask2});
  EXPECT_EQ(written_by_us(local_change::other_changes, 1).bytes[15], 0x01);
  EXPECT_EQ(written_by_us(local_change::description_changed, 1).bytes[21], 0x01);
  EXPECT_EQ(written_by_us(local_change::width_enabled_changed, 1).bytes[21], 0x02);
  EXPECT_EQ(written_by_us(local_change::speed_enabled_changed, 1).bytes[21], 0x04);
}

TEST(Layout, NoticeOfABadKeyAtASwitch) {
  namespace field = notice::bad_key_at_switch;
  expect_packed(10,
                {field::valid_fields, field::source, field::destination, field::p_key, field::sl});
  expect_packed(19, {field::source_qp});
  expect_packed(23, {field::destination_qp, field::source_prefix, field::source_guid,
                     field::destination_prefix, field::destination_guid, field::switch_lid,
                     field::switch_port});
}

TEST(Layout, PortCounters) {
  namespace field = port_counters;
  expect_same({{field::symbol_errors, IB_PC_ERR_SYM_F},
               {field::link_error_recovery, IB_PC_LINK_RECOVERS_F},
               {field::link_downed, IB_PC_LINK_DOWNED_F},
               {field::rcv_errors, IB_PC_ERR_RCV_F},
               {field::rcv_remote_physical_errors, IB_PC_ERR_PHYSRCV_F},
               {field::rcv_switch_relay_errors, IB_PC_ERR_SWITCH_REL_F},
               {field::xmit_discards, IB_PC_XMT_DISCARDS_F},
               {field::xmit_constraint_errors, IB_PC_ERR_XMTCONSTR_F},
               {field::rcv_constraint_errors, IB_PC_ERR_RCVCONSTR_F},
               {field::counter_select2, IB_PC_COUNTER_SELECT2_F},
               {field::local_link_integrity_errors, IB_PC_ERR_LOCALINTEG_F},
               {field::excessive_buffer_overruns, IB_PC_ERR_EXCESS_OVR_F},
               {field::vl15_dropped, IB_PC_VL15_DROPPED_F},
               {field::xmit_data, IB_PC_XMT_BYTES_F},
               {field::rcv_data, IB_PC_RCV_BYTES_F},
               {field::xmit_packets, IB_PC_XMT_PKTS_F},
               {field::rcv_packets, IB_PC_RCV_PKTS_F},
               {field::xmit_wait, IB_PC_XMT_WAIT_F}});
  expect_same(
      {{pma::port_select, IB_PC_PORT_SELECT_F}, {pma::counter_select, IB_PC_COUNTER_SELECT_F}});
  // libibmad's table puts QP1Dropped on top of VL15Dropped.
  expect_packed(20, {field::qp1_dropped, field::vl15_dropped});
}

TEST(Layout, PortCountersExtended) {
  namespace field = port_counters_extended;
  expect_same({{field::counter_select2, IB_PC_EXT_COUNTER_SELECT2_F},
               {field::xmit_data, IB_PC_EXT_XMT_BYTES_F},
               {field::rcv_data, IB_PC_EXT_RCV_BYTES_F},
               {field::xmit_packets, IB_PC_EXT_XMT_PKTS_F},
               {field::rcv_packets, IB_PC_EXT_RCV_PKTS_F},
               {field::unicast_xmit_packets, IB_PC_EXT_XMT_UPKTS_F},
               {field::unicast_rcv_packets, IB_PC_EXT_RCV_UPKTS_F},
               {field::multicast_xmit_packets, IB_PC_EXT_XMT_MPKTS_F},
               {field::multicast_rcv_packets, IB_PC_EXT_RCV_MPKTS_F}});
  expect_same_row(field::errors, 14, IB_PC_EXT_ERR_SYM_F);
}

TEST(Layout, RowsOfCounters) {
  expect_same_row(pma::row_of_2, 16, IB_PC_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS0_F);
  expect_same_row(pma::row_of_16, 16, IB_PC_PORT_VL_XMIT_WAIT0_F);
  expect_same_row(pma::row_of_32, 16, IB_PC_XMT_DATA_SL0_F);
}

TEST(Layout, ExtendedSpeedsCounters) {
  namespace field = extended_speeds_counters;
  expect_same({{field::counter_select, IB_PESC_COUNTER_SELECT_F},
               {field::sync_header_errors, IB_PESC_SYNC_HDR_ERR_CTR_F},
               {field::unknown_blocks, IB_PESC_UNK_BLOCK_CTR_F},
               {field::corrected_blocks, IB_PESC_PORT_FEC_CORR_BLOCK_CTR_F},
               {field::uncorrectable_blocks, IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F},
               {field::corrected_symbols, IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F}});
  expect_same_row(field::lane_errors, field::lane_count, IB_PESC_ERR_DET_CTR_LANE0_F);
  expect_same_row(field::lane_corrected_blocks, field::lane_count,
                  IB_PESC_FEC_CORR_BLOCK_CTR_LANE0_F);
  expect_same_row(field::lane_uncorrectable_blocks, field::lane_count,
                  IB_PESC_FEC_UNCORR_BLOCK_CTR_LANE0_F);
  expect_same_row(field::lane_corrected_symbols, field::lane_count,
                  IB_PESC_RSFEC_FEC_CORR_SYMBOL_CTR_LANE0_F);
}

TEST(Layout, SamplesControl) {
  namespace field = samples_control;
  expect_same({{field::opcode, IB_PSC_OPCODE_F},
               {field::tick, IB_PSC_TICK_F},
               {field::counter_width, IB_PSC_COUNTER_WIDTH_F},
               {field::counter_mask(0), IB_PSC_COUNTER_MASK0_F},
               {field::status, IB_PSC_SAMPLE_STATUS_F},
               {field::option_mask, IB_PSC_OPTION_MASK_F},
               {field::start, IB_PSC_SAMPLE_START_F},
               {field::interval, IB_PSC_SAMPLE_INTVL_F},
               {field::tag, IB_PSC_TAG_F}});
  expect_same(
      {{Bits{.bit = field::counter_mask(1).bit, .width = 27}, IB_PSC_COUNTER_MASKS1TO9_F},
       {Bits{.bit = field::counter_mask(10).bit, .width = 15}, IB_PSC_COUNTER_MASKS10TO14_F}});
  expect_same_row(field::counter_select, field::counter_count, IB_PSC_COUNTER_SEL0_F);
}

TEST(Layout, SamplesResult) {
  namespace field = samples_result;
  expect_same({{field::tag, IB_PSR_TAG_F}, {field::status, IB_PSR_SAMPLE_STATUS_F}});
  expect_same_row(field::counter, samples_control::counter_count, IB_PSR_COUNTER0_F);
}

TEST(Layout, CongestionKeyInfo) {
  namespace field = congestion_key_info;
  expect_same({{field::key, IB_CC_CONGESTION_KEY_INFO_CC_KEY_F},
               {field::protect, IB_CC_CONGESTION_KEY_INFO_CC_KEY_PROTECT_BIT_F},
               {field::lease, IB_CC_CONGESTION_KEY_INFO_CC_KEY_LEASE_PERIOD_F},
               {field::violations, IB_CC_CONGESTION_KEY_INFO_CC_KEY_VIOLATIONS_F}});
}

TEST(Layout, SwitchCongestionSetting) {
  namespace field = switch_congestion;
  expect_same({{field::control_map, IB_CC_SWITCH_CONGESTION_SETTING_CONTROL_MAP_F},
               {field::threshold, IB_CC_SWITCH_CONGESTION_SETTING_THRESHOLD_F},
               {field::packet_size, IB_CC_SWITCH_CONGESTION_SETTING_PACKET_SIZE_F},
               {field::starvation_threshold, IB_CC_SWITCH_CONGESTION_SETTING_CS_THRESHOLD_F},
               {field::starvation_return_delay, IB_CC_SWITCH_CONGESTION_SETTING_CS_RETURN_DELAY_F},
               {field::marking_rate, IB_CC_SWITCH_CONGESTION_SETTING_MARKING_RATE_F}});
  EXPECT_EQ(field::victim_mask[field::mask_words].bit, field::credit_mask.bit);
  EXPECT_EQ(field::credit_mask[field::mask_words].bit, field::threshold.bit);
}

TEST(Layout, OtherCongestionAttributes) {
  expect_same(
      {{congestion_info::capabilities, IB_CC_CONGESTION_INFO_F},
       {congestion_info::table_blocks, IB_CC_CONGESTION_INFO_CONTROL_TABLE_CAP_F},
       {congestion_log::type, IB_CC_CONGESTION_LOG_LOGTYPE_F},
       {congestion_log::switch_time_stamp, IB_CC_CONGESTION_LOG_SWITCH_CURRENT_TIME_STAMP_F},
       {congestion_log::adapter_time_stamp, IB_CC_CONGESTION_LOG_CA_CURRENT_TIMESTAMP_F},
       {adapter_congestion::port_control, IB_CC_CA_CONGESTION_SETTING_PORT_CONTROL_F},
       {adapter_congestion::control_map, IB_CC_CA_CONGESTION_SETTING_CONTROL_MAP_F},
       {congestion_table::limit, IB_CC_CONGESTION_CONTROL_TABLE_CCTI_LIMIT_F},
       {congestion_time::stamp, IB_CC_TIMESTAMP_F}});
}

}  // namespace
}  // namespace ibtwin::wire
