#include <gtest/gtest.h>

#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {
namespace {

constexpr std::string_view three_in_a_ring = R"(
Hca 1 "a"
[1] "s1"[3]
Switch 3 "s1"
[1] "s2"[2]
[2] "s3"[1]
[3] "a"[1]
Switch 3 "s2"
[1] "s3"[2]
[2] "s1"[1]
Switch 3 "s3"
[1] "s1"[2]
[2] "s2"[1]
)";

/// How many packets end by their lifetime when one is sent into a loop that has the fault.
std::uint64_t ended_in_a_loop(fabric::MadFault::Action action) {
  constexpr wire::MgmtClass kind{0x20};
  Bench bench(three_in_a_ring);
  bench.activate();
  const std::array switches{NodeId{1}, NodeId{2}, NodeId{3}};
  for (const NodeId id : switches) bench.fabric[id].linear_table.set(4, PortNumber{1});
  bench.fabric.faults().add(1, {.action = action, .node = NodeId{2}});
  Program sender(bench, "a", kind);
  EXPECT_EQ(sender.send(wire::make_request(kind, wire::Method::send, {}), {.lid = Lid{4}}),
            std::errc{});
  std::uint64_t ended = 0;
  for (const char* name : {"s1", "s2", "s3"}) {
    for (const unsigned port : {1, 2})
      ended += bench.port(name, port).counters[fabric::Counter::lifetime_discards];
  }
  return ended;
}

TEST(MadFaults, AHeldPacketStillEndsInAForwardingLoop) {
  EXPECT_EQ(ended_in_a_loop(fabric::MadFault::Action::delay), 1U);
  // It passes the fault on every third of its 255 hops, and no copy is copied.
  EXPECT_EQ(ended_in_a_loop(fabric::MadFault::Action::duplicate), 1U + 85U);
}

}  // namespace
}  // namespace ibtwin::test
