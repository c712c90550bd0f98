// Every loss has its place and reason, and only hopeless requests skip their timeouts.
#include <gmock/gmock.h>

#include <cstring>

#include "sim/fabric/packets/forwarding.hpp"
#include "sim/host/findings.hpp"
#include "sim/inspect/findings.hpp"
#include "sim/inspect/trace/describe.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {
namespace {

using testing::ElementsAre;

class Losses : public testing::Test, private fabric::Observer {
 protected:
  static constexpr wire::MgmtClass kind{0x20};
  static constexpr Lid far{2};

  Losses() {
    bench.activate();
    bench.fabric.observe(this);
  }

  /// Sends from a, with nothing between the test and the link.
  void transmit_with(const std::function<void(fabric::Envelope&)>& change) {
    fabric::Packet packet{.envelope = {.source = Lid{1},
                                       .destination = far,
                                       .source_qp = QpNumber::gsi,
                                       .destination_qp = QpNumber::gsi,
                                       .q_key = gsi_q_key},
                          .mad = wire::make_request(kind, wire::Method::send, {})};
    change(packet.envelope);
    transmit(bench.fabric, bench.port_id("a", 1), packet);
    bench.advance();
  }

  void add_fault(const fabric::MadFault& fault) { bench.fabric.faults().add(++faults_, fault); }

  Bench bench;
  inspect::Names names{bench.topology, bench.hosts, bench.fabric};
  Program client{bench, "a", kind};
  const wire::Mad request = wire::make_request(kind, wire::Method::get, wire::Attribute{0x11});
  /// Of the test's own class.
  std::vector<std::string> lost;

 private:
  void on_loss(fabric::PortId at, fabric::Loss reason, const fabric::Packet& packet) override {
    if (packet.mad.get(wire::mad::mgmt_class) != kind) return;
    lost.push_back(names.of(at) + " " + std::string(inspect::describe(reason).name));
  }
  void on_refusal(const fabric::Arrival& arrival, fabric::Loss reason) override {
    on_loss(arrival.port, reason, arrival.packet);
  }
  void on_send(const fabric::Packet& /*packet*/) override {}
  void on_crossing(fabric::PortId /*exit*/, unsigned /*lane*/,
                   const fabric::Packet& /*packet*/) override {}
  void on_arrival(const fabric::Arrival& /*arrival*/) override {}
  void on_reassembly(const fabric::Arrival& /*first*/, std::uint32_t /*segments*/,
                     std::size_t /*length*/) override {}
  void on_timeout(const fabric::Packet& /*sent*/) override {}

  unsigned faults_ = 0;
};

TEST_F(Losses, WrongHeaders) {
  transmit_with([](auto& envelope) { envelope.destination = Lid{99}; });
  transmit_with([](auto& envelope) { envelope.destination = Lid::first_multicast; });
  transmit_with([](auto& envelope) { envelope.p_key = PKey{0x8001}; });
  transmit_with([](auto& envelope) { envelope.q_key = 1; });
  transmit_with([](auto& envelope) { envelope.destination_qp = QpNumber{7}; });
  transmit_with([](auto& envelope) { envelope.global = fabric::GlobalRoute{}; });
  transmit_with(
      [](auto& envelope) { envelope.source_qp = envelope.destination_qp = QpNumber::smi; });
  transmit_with([](auto&) {});
  EXPECT_THAT(lost,
              ElementsAre("s:1 no-route", "s:1 multicast", "b:1 p-key", "b:1 q-key", "b:1 wrong-qp",
                          "b:1 wrong-gid", "b:1 malformed", "b:1 nobody-registered"));
}

TEST_F(Losses, WrongTablesAndStates) {
  const auto send = [&] { transmit_with([](auto&) {}); };
  bench.port("b", 1).info.set(wire::port_info::lid, Lid{9});
  send();
  bench.port("b", 1).info.set(wire::port_info::state, wire::PortState::init);
  send();
  bench.port("s", 2).writable_tables().sl_to_vl.set(1, ~fabric::SlToVl{0});
  send();
  bench.port("s", 2).info.set(wire::port_info::state, wire::PortState::down);
  send();
  bench.fabric.node_of(bench.port_id("s", 0)).linear_table.set(raw(far), PortNumber{1});
  send();
  add_fault({.link = bench.port_id("a", 1)});
  send();
  EXPECT_THAT(lost, ElementsAre("b:1 wrong-lid", "b:1 port-not-active", "s:2 sl-unmapped",
                                "s:2 link-down", "s:1 routed-back", "s:1 fault"));
}

TEST_F(Losses, TheResponseToARequestWithoutTimeout) {
  EXPECT_EQ(client.send(request, {.lid = far}), std::errc{});
  EXPECT_THAT(lost, ElementsAre("b:1 nobody-registered", "a:1 no-request"));
}

class SkippedTimeouts : public Losses {
 protected:
  SkippedTimeouts() { bench.kernel.skip_timeouts(true); }

  void ask() {
    EXPECT_EQ(client.send(request, {.lid = far, .timeout_ms = 200, .retries = 2}), std::errc{});
  }
  void expect_report_after(fabric::Time wait) {
    bench.advance(wait - 1ns);
    EXPECT_FALSE(client.receive());
    bench.advance(1ns);
    EXPECT_EQ(client.receive().value().header.status, ETIMEDOUT);
  }
};

TEST_F(SkippedTimeouts, GiveTheSameRetriesAndReportAtOnce) {
  add_fault({});
  ask();
  const host::Message quick = client.receive().value();
  EXPECT_EQ(lost.size(), 3U);

  bench.kernel.skip_timeouts(false);
  ask();
  EXPECT_FALSE(client.receive());
  bench.advance(600ms);
  const host::Message slow = client.receive().value();
  EXPECT_EQ(lost.size(), 6U);
  EXPECT_EQ(quick.mad, slow.mad);
  EXPECT_EQ(quick.length, slow.length);
  EXPECT_EQ(std::memcmp(&quick.header, &slow.header, sizeof slow.header), 0);
}

TEST_F(SkippedTimeouts, LetARetrySucceedAfterALostResponse) {
  add_fault({.filter = {.method = wire::Method::get_response}, .max_hits = 2});
  ask();
  EXPECT_EQ(client.receive().value().header.status, 0U);
}

TEST_F(SkippedTimeouts, WaitForAProgramThatHasAnyCopy) {
  const Program server(bench, "b", kind, wire::Method::get);
  ask();
  add_fault({});
  expect_report_after(600ms);
}

TEST_F(SkippedTimeouts, WaitForADelayedResponse) {
  add_fault({.action = fabric::MadFault::Action::delay,
             .filter = {.method = wire::Method::get_response},
             .delay = 150ms});
  ask();
  EXPECT_FALSE(client.receive());
  bench.advance(150ms);
  EXPECT_EQ(client.receive().value().header.status, 0U);
}

TEST_F(SkippedTimeouts, WaitWhileADelayHoldsTheRequest) {
  add_fault({.action = fabric::MadFault::Action::delay, .delay = 1h});
  ask();
  expect_report_after(600ms);
}

TEST_F(SkippedTimeouts, LeaveEndlessTimeoutsAndEndlessRetriesAlone) {
  add_fault({});
  EXPECT_EQ(client.send(request, {.lid = far, .timeout_ms = UINT32_MAX}), std::errc{});
  Program other(bench, "a", kind);
  EXPECT_EQ(other.send(request, {.lid = far, .timeout_ms = 1, .retries = UINT32_MAX}), std::errc{});
  EXPECT_FALSE(client.receive());
  EXPECT_EQ(lost.size(), 2U);
}

TEST_F(Losses, ABufferThatGrowsIsNoFinding) {
  for (const std::size_t room : {320, 576, 1088}) client.file().note_short_read(0, 2000, room);
  client.file().note_short_read(1, 2000, 320);
  EXPECT_TRUE(inspect::umad_findings(bench.kernel, names).empty());
  client.file().note_short_read(1, 2000, 320);
  EXPECT_EQ(inspect::umad_findings(bench.kernel, names).at(0).kind, "short-buffer");
}

TEST_F(Losses, AQueueIsUnreadAfterTenMessagesAndTwoSeconds) {
  Program server(bench, "b", kind, wire::Method::get, 0, 0, {.pid = 1, .name = "server"});
  for (unsigned count = 0; count < 10; ++count)
    EXPECT_EQ(client.send(request, {.lid = far}), std::errc{});
  bench.advance(2s - 1ns);
  EXPECT_TRUE(inspect::umad_findings(bench.kernel, names).empty());
  bench.advance(1ns);
  EXPECT_EQ(inspect::umad_findings(bench.kernel, names).at(0).kind, "unread-queue");
}

TEST_F(Losses, FindingsAreBounded) {
  for (unsigned number = 0; number < 1200; ++number) {
    Program other(bench, "a", kind, {}, 0, 0, {.pid = 1, .name = std::to_string(number)});
    EXPECT_EQ(other.send(request, {.lid = far, .p_key_index = 9}), std::errc{});
  }
  const auto findings = inspect::umad_findings(bench.kernel, names);
  ASSERT_EQ(findings.size(), 1001U);
  EXPECT_EQ(findings.back().count, 200U);
}

}  // namespace
}  // namespace ibtwin::test
