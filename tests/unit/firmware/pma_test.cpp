#include "tests/unit/firmware/managed.hpp"

namespace ibtwin::test {
namespace {

using fabric::Counter;

/// Counters that follow each other in `Counter`, in libibmad's fields and in their reset bits.
struct CounterRun {
  unsigned attribute;
  Counter first;
  MAD_FIELDS field;
  unsigned count;
  unsigned width;
  unsigned select_bit = 0;
};

constexpr auto counter_runs = std::to_array<CounterRun>({
    {IB_GSI_PORT_COUNTERS, Counter::symbol_errors, IB_PC_ERR_SYM_F, 1, 16},
    {IB_GSI_PORT_COUNTERS, Counter::link_error_recovery, IB_PC_LINK_RECOVERS_F, 2, 8, 1},
    {IB_GSI_PORT_COUNTERS, Counter::rcv_errors, IB_PC_ERR_RCV_F, 4, 16, 3},
    {IB_GSI_PORT_COUNTERS, Counter::xmit_constraint_errors, IB_PC_ERR_XMTCONSTR_F, 2, 8, 7},
    {IB_GSI_PORT_COUNTERS, Counter::local_link_integrity_errors, IB_PC_ERR_LOCALINTEG_F, 2, 4, 9},
    {IB_GSI_PORT_COUNTERS, Counter::vl15_dropped, IB_PC_VL15_DROPPED_F, 1, 16, 11},
    {IB_GSI_PORT_COUNTERS, Counter::xmit_data, IB_PC_XMT_BYTES_F, 4, 32, 12},
    {IB_GSI_PORT_RCV_ERROR_DETAILS, Counter::local_physical_errors, IB_PC_RCV_LOCAL_PHY_ERR_F, 6,
     16},
    {IB_GSI_PORT_XMIT_DISCARD_DETAILS, Counter::inactive_discards, IB_PC_XMT_INACT_DISC_F, 4, 16},
    {IB_GSI_PORT_PORT_OP_RCV_COUNTERS, Counter::rcv_packets, IB_PC_PORT_OP_RCV_PKTS_F, 1, 32},
    {IB_GSI_PORT_PORT_FLOW_CTL_COUNTERS, Counter::xmit_flow_packets, IB_PC_PORT_XMIT_FLOW_PKTS_F, 2,
     32},
    {IB_GSI_PORT_PORT_VL_OP_PACKETS, Counter::vl_rcv_packets, IB_PC_PORT_VL_OP_PACKETS0_F, 15, 16},
    {IB_GSI_PORT_PORT_VL_OP_DATA, Counter::vl_rcv_data, IB_PC_PORT_VL_OP_DATA0_F, 15, 32},
    {IB_GSI_PORT_PORT_VL_OP_DATA, Counter::vl15_rcv_data, IB_PC_PORT_VL_OP_DATA15_F, 1, 32, 15},
    {IB_GSI_PORT_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS, Counter::vl_flow_control_errors,
     IB_PC_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS0_F, 16, 2},
    {IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS, Counter::vl_xmit_wait, IB_PC_PORT_VL_XMIT_WAIT0_F, 16,
     16},
    {IB_GSI_SW_PORT_VL_CONGESTION, Counter::vl_congestion, IB_PC_SW_PORT_VL_CONGESTION0_F, 16, 16},
    {IB_GSI_PORT_RCV_CON_CTRL, Counter::rcv_fecn, IB_PC_RCV_CON_CTRL_PKT_RCV_FECN_F, 2, 32},
    {IB_GSI_PORT_SL_RCV_FECN, Counter::sl_rcv_fecn, IB_PC_SL_RCV_FECN0_F, 16, 32},
    {IB_GSI_PORT_SL_RCV_BECN, Counter::sl_rcv_becn, IB_PC_SL_RCV_BECN0_F, 16, 32},
    {IB_GSI_PORT_XMIT_CON_CTRL, Counter::xmit_time_congested, IB_PC_XMIT_CON_CTRL_TIME_CONG_F, 1,
     32},
    {IB_GSI_PORT_VL_XMIT_TIME_CONG, Counter::vl_xmit_time_congested, IB_PC_VL_XMIT_TIME_CONG0_F, 15,
     32},
    {IB_GSI_PORT_XMIT_DATA_SL, Counter::sl_xmit_data, IB_PC_XMT_DATA_SL0_F, 16, 32},
    {IB_GSI_PORT_RCV_DATA_SL, Counter::sl_rcv_data, IB_PC_RCV_DATA_SL0_F, 16, 32},
});

/// No packet of these tests crosses the switch's port 5.
class Pma : public Managed {
 protected:
  Reply query(unsigned attribute, unsigned number = 5, wire::Method method = wire::Method::get,
              const wire::PmaData& data = {}) {
    return ask(wire::MgmtClass::performance, method, switch_s,
               static_cast<wire::Attribute>(attribute), 0,
               with({{IB_PC_PORT_SELECT_F, number}}, data))
        .value();
  }

  Reply write(unsigned attribute, Values values) {
    return query(attribute, 5, wire::Method::set, with(values));
  }

  void add(Counter counter, std::uint64_t amount) { port("s", 5).counters.add(counter, amount); }

  void check(const CounterRun& run, unsigned index) {
    const auto field = static_cast<MAD_FIELDS>(run.field + index);
    SCOPED_TRACE(mad_field_name(field));
    const std::uint64_t full = (std::uint64_t{1} << run.width) - 1;
    const unsigned own_bit = 1U << (run.select_bit + index);
    write(run.attribute, {{IB_PC_COUNTER_SELECT_F, 0xffff}});
    add(run.first + index, full - 1);
    EXPECT_EQ(query(run.attribute)[field], full - 1);
    add(run.first + index, 2);
    EXPECT_EQ(write(run.attribute, {{IB_PC_COUNTER_SELECT_F, 0xffffU ^ own_bit}})[field], full);
    EXPECT_EQ(write(run.attribute, {{IB_PC_COUNTER_SELECT_F, own_bit}})[field], 0);
    add(run.first + index, 1);
    EXPECT_EQ(query(run.attribute)[field], 1);
  }
};

TEST_F(Pma, EachCounterSaturatesAtItsWidthAndResetsByItsBit) {
  for (const CounterRun& run : counter_runs) {
    for (unsigned index = 0; index < run.count; ++index) check(run, index);
  }
}

TEST_F(Pma, ExtendedCountersGoOnAndResetApart) {
  constexpr std::uint64_t many = 5'000'000'000;
  add(Counter::xmit_wait, many);
  EXPECT_EQ(query(IB_GSI_PORT_COUNTERS)[IB_PC_XMT_WAIT_F], UINT32_MAX);
  EXPECT_EQ(write(IB_GSI_PORT_COUNTERS, {{IB_PC_COUNTER_SELECT2_F, 1}})[IB_PC_XMT_WAIT_F], 0);
  EXPECT_EQ(query(IB_GSI_PORT_COUNTERS_EXT).wide(IB_PC_EXT_XMT_WAIT_F), many);
  Reply reset = write(IB_GSI_PORT_COUNTERS_EXT, {{IB_PC_EXT_COUNTER_SELECT2_F, 1U << 12U}});
  EXPECT_EQ(reset.wide(IB_PC_EXT_XMT_WAIT_F), 0);
}

TEST_F(Pma, ASumOfAllPortsSaturatesToo) {
  port("s", 4).counters.add(Counter::link_downed, 200);
  add(Counter::link_downed, 50);
  EXPECT_EQ(query(IB_GSI_PORT_COUNTERS, 255)[IB_PC_LINK_DOWNED_F], 250);
  add(Counter::link_downed, 50);
  EXPECT_EQ(query(IB_GSI_PORT_COUNTERS, 255)[IB_PC_LINK_DOWNED_F], 255);
}

TEST_F(Pma, ExtendedSpeedsCountersTakeTheFormOfTheLinksCorrection) {
  add(Counter::lane_corrected_blocks + 3, 7);
  add(Counter::lane_corrected_symbols + 3, 9);
  add(Counter::uncorrectable_blocks, 2);
  EXPECT_EQ(query(IB_GSI_PORT_EXT_SPEEDS_COUNTERS)[IB_PESC_FEC_CORR_BLOCK_CTR_LANE3_F], 7);
  port("s", 5).fec.active = wire::FecMode::reed_solomon;
  Reply reply = query(IB_GSI_PORT_EXT_SPEEDS_COUNTERS);
  EXPECT_EQ(reply[IB_PESC_RSFEC_FEC_CORR_SYMBOL_CTR_LANE3_F], 9);
  EXPECT_EQ(reply[IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F], 2);
}

TEST_F(Pma, ASampleCountsOnlyDuringItsInterval) {
  constexpr unsigned ticks_per_second = 31'250'000;
  const Values sample{{IB_PSC_SAMPLE_START_F, ticks_per_second},
                      {IB_PSC_SAMPLE_INTVL_F, 2 * ticks_per_second},
                      {IB_PSC_TAG_F, 0x42},
                      {IB_PSC_COUNTER_SEL0_F, 5},
                      {IB_PSC_COUNTER_SEL14_F, 1}};
  EXPECT_EQ(write(IB_GSI_PORT_SAMPLES_CONTROL, sample)[IB_PSC_SAMPLE_STATUS_F], 1);
  add(Counter::xmit_wait, 100);
  advance(1s);
  add(Counter::xmit_wait, 20);
  add(Counter::xmit_data, 5'000'000'000);
  EXPECT_EQ(write(IB_GSI_PORT_SAMPLES_CONTROL, {{IB_PSC_TAG_F, 0x99}})[IB_PSC_TAG_F], 0x42);
  advance(1999ms);
  EXPECT_EQ(query(IB_GSI_PORT_SAMPLES_RESULT)[IB_PSR_SAMPLE_STATUS_F], 2);
  advance(1ms);
  add(Counter::xmit_wait, 3);

  Reply result = query(IB_GSI_PORT_SAMPLES_RESULT);
  EXPECT_EQ(result[IB_PSR_SAMPLE_STATUS_F], 0);
  EXPECT_EQ(result[IB_PSR_TAG_F], 0x42);
  EXPECT_EQ(result[IB_PSR_COUNTER0_F], 20);
  EXPECT_EQ(result[IB_PSR_COUNTER14_F], UINT32_MAX);
  EXPECT_EQ(write(IB_GSI_PORT_SAMPLES_CONTROL, {{IB_PSC_COUNTER_SEL0_F, 6}}).status,
            wire::Status::invalid_field);
}

TEST_F(Pma, OneNodeMayLackOneAttribute) {
  const wire::Attribute lacking = wire::pma::port_counters_extended;
  fabric.node_of(port_id("s", 0)).omissions.push_back({wire::MgmtClass::performance, lacking});
  EXPECT_EQ(query(IB_GSI_PORT_COUNTERS_EXT).status, wire::Status::unsupported_attribute);
  EXPECT_EQ(query(IB_GSI_PORT_COUNTERS).status, wire::Status::ok);
  EXPECT_EQ(ask(wire::MgmtClass::performance, wire::Method::get, host_b, lacking).value().status,
            wire::Status::ok);
}

}  // namespace
}  // namespace ibtwin::test
