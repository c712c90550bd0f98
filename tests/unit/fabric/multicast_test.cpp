#include <gmock/gmock.h>

#include "sim/fabric/packets/forwarding.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::fabric {
namespace {

/// Two cables join the switches. Host d's port needs the table's second mask.
constexpr std::string_view two_switches = R"(
Hca 1 "a"
[1] "s"[1]

Hca 1 "b"
[1] "s"[2]

Hca 1 "c"
[1] "t"[1]

Hca 1 "d"
[1] "t"[17]

Switch 8 "s"
[1] "a"[1]
[2] "b"[1]
[7] "t"[7]
[8] "t"[8]

Switch 20 "t"
[1] "c"[1]
[17] "d"[1]
[7] "s"[7]
[8] "s"[8]
)";

class Multicast : public testing::Test, public test::Bench {
 protected:
  static constexpr unsigned group = 33;
  static constexpr Lid group_lid{0xc000 + group};

  Multicast() : Bench(two_switches) { activate(); }

  Node& node(const std::string& name) { return fabric.node_of(port_id(name, 1)); }

  /// Through the SMA, as an SM would.
  void set_members(std::initializer_list<unsigned> path, unsigned position, std::uint16_t mask) {
    wire::Mad smp = test::directed(wire::Method::set, wire::smp::multicast_forwarding_table, path,
                                   position << 28U | group / 32);
    wire::SmpData block;
    block.set(wire::table::port_mask[group % 32], mask);
    smp.put(wire::smp::data_offset, block);
    ASSERT_EQ(manager_.ask(smp).value().part<wire::SmpData>(wire::smp::data_offset), block);
  }

  void set_tree() {
    set_members({1}, 0, 1U << 1U | 1U << 7U);
    set_members({1, 7}, 0, 1U << 7U);
    set_members({1, 7}, 1, 1U << 1U);
  }

  /// One letter for each copy that a host gets.
  std::string receivers(const std::string& sender) {
    for (const char* host : {"a", "b", "c", "d"}) port(host, 1).counters = {};
    transmit(fabric, port_id(sender, 1),
             {.envelope = {.source = port(sender, 1).lid(),
                           .destination = group_lid,
                           .source_qp = QpNumber::gsi},
              .mad = {}});
    std::string copies;
    for (const char* host : {"a", "b", "c", "d"}) {
      copies.append(port(host, 1).counters[Counter::multicast_rcv_packets], host[0]);
    }
    return copies;
  }

 private:
  test::Program manager_{*this, "a", wire::MgmtClass::directed};
};

TEST_F(Multicast, ReachesTheMembersButNotTheSender) {
  EXPECT_EQ(receivers("a"), "");
  set_tree();
  EXPECT_EQ(receivers("a"), "d");
  EXPECT_EQ(receivers("d"), "a");
  EXPECT_EQ(receivers("b"), "ad");
}

TEST_F(Multicast, StopsAboveTheTopOfTheTable) {
  set_tree();
  node("t").switch_info.set(wire::switch_info::multicast_top, Lid{0xc000 + group - 1});
  EXPECT_EQ(receivers("b"), "a");
}

TEST_F(Multicast, AnUnknownGroupTakesTheDefaultPorts) {
  node("s").switch_info.set(wire::switch_info::default_multicast_primary, PortNumber{1});
  node("s").switch_info.set(wire::switch_info::default_multicast_not_primary, PortNumber{2});
  EXPECT_EQ(receivers("b"), "a");
  EXPECT_EQ(receivers("a"), "b");
}

TEST_F(Multicast, ALoopMakesDuplicatesButEnds) {
  set_members({1}, 0, 1U << 7U | 1U << 8U);
  set_members({1, 7}, 0, 1U << 1U | 1U << 7U | 1U << 8U);
  EXPECT_EQ(receivers("a"), "cc");
}

TEST_F(Multicast, APortThatIsNotActiveDiscardsItsCopy) {
  set_tree();
  port("t", 17).info.set(wire::port_info::state, wire::PortState::armed);
  EXPECT_EQ(receivers("b"), "a");
  EXPECT_EQ(port("t", 17).counters[Counter::inactive_discards], 1);
}

}  // namespace
}  // namespace ibtwin::fabric
