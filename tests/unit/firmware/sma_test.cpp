#include "tests/unit/firmware/managed.hpp"

namespace ibtwin::test {
namespace {

namespace smp = wire::smp;
using wire::Status;

class Sma : public Managed {
 protected:
  bool b_answers() {
    return ask(wire::MgmtClass::subnet, wire::Method::get, host_b, smp::node_info).has_value();
  }

  void protect_b(unsigned lease) {
    change_port(host_b, 1, {{IB_PORT_MKEY_PROT_BITS_F, 2}, {IB_PORT_MKEY_LEASE_F, lease}});
    port("b", 1).info.set(wire::port_info::m_key, 0x77);
  }

  static wire::PmaData filled(std::uint8_t byte) {
    wire::PmaData data;
    std::fill_n(data.bytes.begin(), wire::SmpData::size, byte);
    return data;
  }
};

TEST_F(Sma, TheLeaseEndsProtectionWhenTheSmStaysSilent) {
  protect_b(10);
  advance(1h);  // Only a violation starts it.
  EXPECT_FALSE(b_answers());
  EXPECT_EQ(only_notice().get(wire::notice::bad_m_key::attribute), smp::node_info);
  advance(9s);
  EXPECT_FALSE(b_answers());
  advance(1s);
  Reply info = get(host_b, smp::port_info);
  EXPECT_EQ(info.wide(IB_PORT_MKEY_F), 0x77);
  EXPECT_EQ(info[IB_PORT_MKEY_VIOL_F], 2);
}

TEST_F(Sma, TheRightKeyStopsTheLease) {
  protect_b(10);
  EXPECT_FALSE(b_answers());
  key = 0x77;
  EXPECT_TRUE(b_answers());
  key = 0;
  advance(1min);
  EXPECT_FALSE(b_answers());
}

TEST_F(Sma, ALeaseOfZeroNeverEnds) {
  protect_b(0);
  EXPECT_FALSE(b_answers());
  advance(1h);
  EXPECT_FALSE(b_answers());
}

TEST_F(Sma, EveryWritableFieldOfPortInfoReadsBack) {
  const Values at_switch{
      {IB_PORT_LINK_DOWN_DEF_F, 1},   {IB_PORT_NEIGHBOR_MTU_F, 2},   {IB_PORT_VL_HIGH_LIMIT_F, 9},
      {IB_PORT_VL_STALL_COUNT_F, 5},  {IB_PORT_HOQ_LIFE_F, 17},      {IB_PORT_OPER_VLS_F, 2},
      {IB_PORT_PART_EN_INB_F, 1},     {IB_PORT_PART_EN_OUTB_F, 1},   {IB_PORT_FILTER_RAW_INB_F, 1},
      {IB_PORT_FILTER_RAW_OUTB_F, 1}, {IB_PORT_LOCAL_PHYS_ERR_F, 3}, {IB_PORT_OVERRUN_ERR_F, 4}};
  change_port(switch_s, 2, at_switch);
  for (const auto& [field, value] : at_switch) {
    EXPECT_EQ(get(switch_s, smp::port_info, 2)[field], value) << mad_field_name(field);
  }
  const Values at_host{
      {IB_PORT_SMLID_F, 7},          {IB_PORT_SMSL_F, 3}, {IB_PORT_MKEY_LEASE_F, 60},
      {IB_PORT_MKEY_PROT_BITS_F, 1}, {IB_PORT_LMC_F, 1},  {IB_PORT_SUBN_TIMEOUT_F, 20},
      {IB_PORT_INIT_TYPE_REPLY_F, 1}};
  change_port(host_b, 1, at_host);
  for (const auto& [field, value] : at_host) {
    EXPECT_EQ(get(host_b, smp::port_info)[field], value) << mad_field_name(field);
  }
}

TEST_F(Sma, ReadOnlyFieldsIgnoreASet) {
  const Reply before = get(host_b, smp::port_info);
  const Reply after = change_port(host_b, 1,
                                  {{IB_PORT_CAPMASK_F, 0},
                                   {IB_PORT_MTU_CAP_F, 1},
                                   {IB_PORT_LINK_WIDTH_ACTIVE_F, 8},
                                   {IB_PORT_GUID_CAP_F, 1},
                                   {IB_PORT_MKEY_VIOL_F, 5}});
  EXPECT_EQ(after.status, Status::ok);
  EXPECT_EQ(after.data, before.data);
}

TEST_F(Sma, ClientReregisterShowsOnlyInTheResponse) {
  EXPECT_EQ(change_port(host_b, 1, {{IB_PORT_CLIENT_REREG_F, 1}})[IB_PORT_CLIENT_REREG_F], 1);
  EXPECT_EQ(get(host_b, smp::port_info)[IB_PORT_CLIENT_REREG_F], 0);
}

TEST_F(Sma, OneInvalidFieldRefusesTheWholeSet) {
  for (const auto& invalid : Values{{IB_PORT_LID_F, 0xc000},
                                    {IB_PORT_STATE_F, 2},
                                    {IB_PORT_STATE_F, 3},
                                    {IB_PORT_PHYS_STATE_F, 5},
                                    {IB_PORT_LINK_DOWN_DEF_F, 3}}) {
    Reply reply = change_port(host_b, 1, {invalid, {IB_PORT_SMSL_F, 4}});
    EXPECT_EQ(reply.status, Status::invalid_field) << mad_field_name(invalid.first);
    EXPECT_EQ(reply[IB_PORT_SMSL_F], 0);
  }
}

TEST_F(Sma, SwitchInfoKeepsWhatFits) {
  const wire::PmaData now = get(switch_s, smp::switch_info).data;
  const Values writable{{IB_SW_LINEAR_FDB_TOP_F, 0xbfff}, {IB_SW_DEF_PORT_F, 4},
                        {IB_SW_DEF_MCAST_PRIM_F, 5},      {IB_SW_DEF_MCAST_NOT_PRIM_F, 6},
                        {IB_SW_LIFE_TIME_F, 19},          {IB_SW_MCAST_FDB_TOP_F, 0xc3ff}};
  Reply reply = set(switch_s, smp::switch_info, 0, with(writable, now));
  for (const auto& [field, value] : writable) EXPECT_EQ(reply[field], value);
  for (const auto& beyond :
       Values{{IB_SW_LINEAR_FDB_TOP_F, 0xc000}, {IB_SW_MCAST_FDB_TOP_F, 0xc400}}) {
    EXPECT_EQ(set(switch_s, smp::switch_info, 0, with({beyond}, now)).status,
              Status::invalid_field);
  }
}

TEST_F(Sma, TablesEndAtTheirCapacity) {
  for (const auto& [lid, attribute, last] :
       {std::tuple(host_b, smp::guid_info, 3U), std::tuple(host_b, smp::p_key_table, 1U),
        std::tuple(switch_s, smp::p_key_table, 0x8'0001U),
        std::tuple(switch_s, smp::linear_forwarding_table, 767U)}) {
    EXPECT_EQ(set(lid, attribute, last, filled(2)).data, filled(2));
    EXPECT_EQ(get(lid, attribute, last).data, filled(2));
    EXPECT_EQ(get(lid, attribute, last + 1).status, Status::invalid_field);
  }
  EXPECT_EQ(get(switch_s, smp::multicast_forwarding_table, 31).status, Status::ok);
  EXPECT_EQ(get(switch_s, smp::multicast_forwarding_table, 32).status, Status::invalid_field);
  EXPECT_EQ(get(host_b, smp::linear_forwarding_table).status, Status::unsupported_attribute);
}

TEST_F(Sma, APortsOwnGuidCannotBeReplaced) {
  Reply reply = set(host_b, smp::guid_info, 0, filled(2));
  EXPECT_EQ(reply.wide(IB_GI_GUID0_F), raw(port("b", 1).guid));
  EXPECT_EQ(reply.wide(IB_GI_GUID1_F), 0x0202'0202'0202'0202);
}

TEST_F(Sma, OneSetMapsSlsForAllInputPorts) {
  constexpr unsigned all_inputs = 1U << 17U;
  set(switch_s, smp::sl_to_vl_table, all_inputs | 2U, filled(0x11));
  EXPECT_EQ(get(switch_s, smp::sl_to_vl_table, 0x0802).data.bytes[0], 0x11);
  EXPECT_EQ(get(switch_s, smp::sl_to_vl_table, 0x0803).data.bytes[0], 0x01);
}

TEST_F(Sma, TheLedIsKept) {
  set(switch_s, smp::led_info, 0, filled(0x80));
  EXPECT_EQ(get(switch_s, smp::led_info).data.bytes[0], 0x80);
  EXPECT_EQ(get(host_b, smp::led_info).data.bytes[0], 0);
}

class SmaAtEdr : public Managed {
 protected:
  SmaAtEdr()
      : Managed(R"(
Hca 1 "a"
[1] "s"[1]

Hca 1 "b"
[1] "s"[2] # lid 0 4xEDR

Switch 2 "s"
[1] "a"[1]
[2] "b"[1] # lid 0 4xEDR
)") {}

  Reply enable_fec(Lid lid, unsigned number, unsigned mask) {
    return set(lid, smp::port_info_extended, number,
               with({{IB_PORT_EXT_EDR_FEC_MODE_ENABLED_F, mask}}));
  }
};

TEST_F(SmaAtEdr, BothEndsMustEnableACorrectionMode) {
  EXPECT_EQ(enable_fec(host_b, 1, 0x2).status, Status::invalid_field);
  EXPECT_EQ(enable_fec(host_b, 1, 0x8)[IB_PORT_EXT_FEC_MODE_ACTIVE_F], 2);
  enable_fec(switch_s, 2, 0x5);
  change_port(switch_s, 2, {{IB_PORT_PHYS_STATE_F, 2}});
  EXPECT_EQ(port("b", 1).state(), wire::PortState::down);
  enable_fec(switch_s, 2, 0xd);
  EXPECT_EQ(get(host_b, smp::port_info_extended, 1)[IB_PORT_EXT_FEC_MODE_ACTIVE_F], 3);
}

}  // namespace
}  // namespace ibtwin::test
