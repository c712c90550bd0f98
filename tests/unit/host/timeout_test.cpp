// Timeouts, to the nanosecond, under the manual clock.
#include <gtest/gtest.h>

#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {
namespace {

class Timeouts : public testing::Test {
 protected:
  static constexpr wire::MgmtClass kind{0x20};

  Timeouts() { bench.activate(); }

  static unsigned count_messages(Program& program) {
    unsigned count = 0;
    while (program.receive()) ++count;
    return count;
  }

  Bench bench;
  Program client{bench, "a", kind};
  Program server{bench, "b", kind, wire::Method::get};
  const wire::Mad request = wire::make_request(kind, wire::Method::get, wire::Attribute{0x11});
};

TEST_F(Timeouts, AnUnansweredGetIsReportedAfterItsLastRetry) {
  EXPECT_EQ(client.send(request, {.lid = Lid{2}, .timeout_ms = 200, .retries = 2}), std::errc{});
  bench.advance(600ms - 1ns);
  EXPECT_FALSE(client.receive());
  bench.advance(1ns);
  const host::Message report = client.receive().value();
  EXPECT_EQ(report.header.status, ETIMEDOUT);
  EXPECT_EQ(report.length, 24U);
  EXPECT_EQ(count_messages(server), 3U);
}

TEST_F(Timeouts, ATimeoutFrom2To31NeverEnds) {
  EXPECT_EQ(client.send(request, {.lid = Lid{2}, .timeout_ms = 1U << 31U}), std::errc{});
  bench.advance(24h * 100);
  EXPECT_FALSE(client.receive());
  EXPECT_EQ(client.send(request, {.lid = Lid{3}}), std::errc::invalid_argument);
}

TEST_F(Timeouts, AResponseWithRetriesIsRepeated) {
  wire::Mad response = request;
  response.set(wire::mad::response_bit, true);
  EXPECT_EQ(server.send(response, {.lid = Lid{1}, .timeout_ms = 10, .retries = 4}), std::errc{});
  bench.advance(1s);
  EXPECT_EQ(bench.port("a", 1).counters[fabric::Counter::rcv_packets], 5U);
  EXPECT_EQ(server.receive().value().header.status, ETIMEDOUT);
}

TEST_F(Timeouts, AReportShowsTheCallersHopPointer) {
  Program manager(bench, "a", wire::MgmtClass::directed);
  EXPECT_EQ(manager.send(directed(wire::Method::get, wire::smp::node_info, {1, 7}),
                         {.timeout_ms = 5, .retries = 1}),
            std::errc{});
  bench.advance(10ms);
  EXPECT_EQ(manager.receive().value().mad.get(wire::smp::hop_pointer), 0U);
  EXPECT_EQ(bench.port("s", 1).counters[fabric::Counter::rcv_packets], 2U);
}

TEST_F(Timeouts, AFullQueueDropsMadsButTakesReports) {
  for (unsigned count = 0; count < 200'010; ++count)
    EXPECT_EQ(client.send(request, {.lid = Lid{2}}), std::errc{});
  EXPECT_EQ(server.send(request, {.lid = Lid{99}, .timeout_ms = 1}), std::errc{});
  bench.advance(1ms);
  EXPECT_EQ(count_messages(server), 200'002U);
}

}  // namespace
}  // namespace ibtwin::test
