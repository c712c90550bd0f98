#include "sim/fabric/links.hpp"
#include "sim/fabric/packets/forwarding.hpp"
#include "tests/unit/firmware/managed.hpp"

namespace ibtwin::test {
namespace {

namespace notice = wire::notice;
using fabric::LinkError;
using wire::TrapNumber;

class Traps : public Managed {
 protected:
  void repress(wire::Mad trap, Lid issuer) {
    trap.set(wire::mad::method, wire::Method::trap_repress);
    EXPECT_EQ(listener.send(trap, {.lid = issuer}), std::errc{});
  }

  /// A performance query from a to b. No umad file can send a wrong Q_Key.
  void send_with_keys(PKey p_key, std::uint32_t q_key) {
    transmit(fabric, port_id("a", 1),
             {.envelope = {.source = Lid{1},
                           .destination = host_b,
                           .sl = 3,
                           .p_key = p_key,
                           .source_qp = QpNumber::gsi,
                           .destination_qp = QpNumber::gsi,
                           .q_key = q_key},
              .mad = make_request(wire::MgmtClass::performance, wire::Method::get,
                                  wire::pma::port_counters)});
    advance();
  }

  std::uint64_t answers_from_b() {
    return port("b", 1).counters[fabric::Counter::sl_xmit_data + 3] / 72;
  }
};

TEST_F(Traps, ALinkChangeIsRepeatedUntilRepressed) {
  set_plugged(fabric, port_id("b", 1), false);
  const wire::Mad first = traps().at(0);
  const auto data = first.part<wire::SmpData>(wire::smp::data_offset);
  EXPECT_EQ(data.get(notice::trap_number), TrapNumber{128});
  EXPECT_EQ(data.get(notice::producer), NodeType::switch_node);
  EXPECT_EQ(data.get(notice::link_state::lid), switch_s);

  advance(1s);  // SubnetTimeOut is 18, or 1.07 s.
  EXPECT_TRUE(traps().empty());
  advance(2500ms);
  EXPECT_EQ(traps(), std::vector(3, first));

  wire::Mad other = first;
  other.set(wire::mad::tid, first.get(wire::mad::tid) + 1);
  repress(other, switch_s);
  advance(1s);
  EXPECT_EQ(traps().size(), 1);
  repress(first, switch_s);
  advance(1h);
  EXPECT_TRUE(traps().empty());
}

TEST_F(Traps, PortStateChangeStaysUntilItIsWrittenBack) {
  const auto write_back = [&] {
    return set(switch_s, wire::smp::switch_info, 0, get(switch_s, wire::smp::switch_info).data);
  };
  EXPECT_EQ(write_back()[IB_SW_STATE_CHANGE_F], 0);
  set_plugged(fabric, port_id("b", 1), false);
  EXPECT_EQ(get(switch_s, wire::smp::switch_info)[IB_SW_STATE_CHANGE_F], 1);
  EXPECT_EQ(write_back()[IB_SW_STATE_CHANGE_F], 0);
}

TEST_F(Traps, APortThatHasLostItsSmFallsSilent) {
  set_plugged(fabric, port_id("b", 1), false);
  EXPECT_EQ(traps().size(), 1);
  port("s", 0).info.set(wire::port_info::sm_lid, Lid::none);
  advance(2s);
  EXPECT_EQ(fabric.clock().next_deadline(), std::nullopt);
}

TEST_F(Traps, ErrorsRaiseThemOnlyAboveTheThresholds) {
  change_port(switch_s, 2, {{IB_PORT_LOCAL_PHYS_ERR_F, 4}, {IB_PORT_OVERRUN_ERR_F, 2}});
  for (const auto& [kind, threshold, number] :
       {std::tuple(LinkError::physical, 4U, 129), std::tuple(LinkError::buffer_overrun, 2U, 130),
        std::tuple(LinkError::flow_control, 0U, 131)}) {
    suffer_errors(fabric, port_id("s", 2), kind, threshold);
    EXPECT_TRUE(traps().empty());
    suffer_errors(fabric, port_id("s", 2), kind, threshold + 1);
    const wire::SmpData data = only_notice();
    EXPECT_EQ(raw(data.get(notice::trap_number)), number);
    EXPECT_EQ(data.get(notice::threshold::lid), switch_s);
    EXPECT_EQ(data.get(notice::threshold::port), PortNumber{2});
  }
  EXPECT_EQ(port("s", 2).counters[fabric::Counter::local_link_integrity_errors], 1);
  EXPECT_EQ(port("s", 2).counters[fabric::Counter::excessive_buffer_overruns], 1);
}

TEST_F(Traps, NewCapabilitiesAreReported) {
  kernel.mad_port(kernel.ports(hosts.find("b")).at(0)).set_sm(true);
  const wire::SmpData data = only_notice();
  EXPECT_EQ(data.get(notice::trap_number), TrapNumber{144});
  EXPECT_EQ(data.get(notice::local_change::capability_mask),
            get(host_b, wire::smp::port_info)[IB_PORT_CAPMASK_F]);
  EXPECT_NE(data.get(notice::local_change::capability_mask) & 0x2U, 0);
}

TEST_F(Traps, ANewSystemImageGuidIsReported) {
  fabric.node_of(port_id("b", 1)).info.set(wire::node_info::system_image_guid, Guid{0xabc});
  fabric.firmware().report(
      {.kind = fabric::Incident::Kind::system_image_guid, .port = port_id("b", 1)});
  const wire::SmpData data = only_notice();
  EXPECT_EQ(data.get(notice::trap_number), TrapNumber{145});
  EXPECT_EQ(data.get(notice::system_image::guid), Guid{0xabc});
}

TEST_F(Traps, AWrongQKeyIsDroppedCountedAndReported) {
  send_with_keys(PKey::full_default, gsi_q_key);
  send_with_keys(PKey::full_default, 0x1234);
  EXPECT_EQ(answers_from_b(), 1);
  const wire::SmpData data = only_notice();
  EXPECT_EQ(data.get(notice::trap_number), TrapNumber{258});
  EXPECT_EQ(data.get(notice::bad_key::q_key), 0x1234);
  EXPECT_EQ(data.get(notice::bad_key::sl), 3);
  EXPECT_EQ(get(host_b, wire::smp::port_info)[IB_PORT_QKEY_VIOL_F], 1);
  EXPECT_EQ(change_port(host_b, 1, {{IB_PORT_QKEY_VIOL_F, 0}})[IB_PORT_QKEY_VIOL_F], 0);
}

TEST_F(Traps, ViolationsStopAtTheirMaximumAndRaiseOneTrap) {
  for (unsigned packet = 0; packet < 66'000; ++packet) send_with_keys(PKey{0x8005}, gsi_q_key);
  EXPECT_EQ(answers_from_b(), 0);
  EXPECT_EQ(only_notice().get(notice::bad_key::p_key), PKey{0x8005});
  EXPECT_EQ(get(host_b, wire::smp::port_info)[IB_PORT_PKEY_VIOL_F], 0xffff);
}

TEST_F(Traps, ASwitchPortEnforcesPartitionsOnlyWhenTold) {
  port("s", 1).writable_tables().p_keys.set(0, PKey{0x7fff});
  send_with_keys(PKey::full_default, gsi_q_key);
  change_port(switch_s, 1, {{IB_PORT_PART_EN_INB_F, 1}});
  send_with_keys(PKey{0x7fff}, gsi_q_key);
  EXPECT_EQ(answers_from_b(), 2);

  send_with_keys(PKey::full_default, gsi_q_key);  // A limited member poses as a full one.
  EXPECT_EQ(answers_from_b(), 2);
  EXPECT_EQ(port("s", 1).counters[fabric::Counter::rcv_constraint_errors], 1);
  const wire::SmpData data = only_notice();
  EXPECT_EQ(data.get(notice::trap_number), TrapNumber{259});
  EXPECT_EQ(data.get(notice::bad_key_at_switch::switch_port), PortNumber{1});
}

}  // namespace
}  // namespace ibtwin::test
