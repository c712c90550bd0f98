#include <gtest/gtest.h>

#include "sim/fabric/links.hpp"
#include "sim/host/mad/issm_file.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {
namespace {

using wire::PortState;

/// a - s = t - b, with c on t too. The manager is on a.
constexpr std::string_view two_switches = R"(
Hca 1 "a"
[1] "s"[1]

Hca 1 "b"
[1] "t"[1]

Hca 1 "c"
[1] "t"[2]

Switch 8 "s"
[1] "a"[1]
[7] "t"[7]
[8] "t"[8]

Switch 8 "t"
[1] "b"[1]
[2] "c"[1]
[7] "s"[7]
[8] "s"[8]
)";

class Sweep : public testing::Test, public Bench {
 protected:
  explicit Sweep(std::string_view net_file = two_switches) : Bench(net_file) {}

  void plug(const std::string& node, unsigned number, bool plugged) {
    set_plugged(fabric, port_id(node, number), plugged);
    advance();
  }
  void preset(const std::string& node, unsigned number, unsigned lid, unsigned lmc = 0) {
    port(node, number).info.set(wire::port_info::lid, static_cast<Lid>(lid));
    port(node, number).info.set(wire::port_info::lmc, lmc);
  }
  unsigned lid(const std::string& node, unsigned number = 1) {
    return raw(port(node, number).lid());
  }
  auto& table(const std::string& node) { return fabric.node_of(port_id(node, 0)).linear_table; }
  bool shows_sm(const std::string& node, unsigned number = 1) {
    const auto mask = port(node, number).info.get(wire::port_info::capability_mask);
    return (mask & wire::capability::is_sm) != 0;
  }
  /// By a LID-routed Get, which has to come back too.
  bool reaches(const std::string& from, unsigned target) {
    const auto get =
        wire::make_request(wire::MgmtClass::subnet, wire::Method::get, wire::smp::node_info);
    return Program(*this, from, wire::MgmtClass::subnet)
        .ask(get, {.lid = static_cast<Lid>(target)})
        .has_value();
  }
  std::unique_ptr<host::IssmFile> open_issm(const std::string& host) {
    const host::DevicePort device = kernel.ports(hosts.find(host)).at(0);
    EXPECT_TRUE(host::IssmFile::is_free(kernel, device));
    auto file = std::make_unique<host::IssmFile>(kernel, device);
    advance();
    return file;
  }
};

TEST_F(Sweep, IsActiveAtOnceAndThenIdle) {
  start_manager();
  EXPECT_EQ(port("b", 1).state(), PortState::active);
  EXPECT_EQ(port("t", 3).state(), PortState::down);
  EXPECT_EQ(port("b", 1).info.get(wire::port_info::sm_lid), port("a", 1).lid());
  EXPECT_TRUE(shows_sm("a"));
  EXPECT_TRUE(manager->is_master() && manager->is_settled());
  EXPECT_EQ(manager->sweeps(), 1);
  EXPECT_FALSE(fabric.clock().next_deadline());
}

TEST_F(Sweep, SweepsOnceForChangesThatComeTogetherAndRepressesTheirTraps) {
  start_manager();
  set_plugged(fabric, port_id("s", 7), false);
  set_plugged(fabric, port_id("c", 1), false);
  EXPECT_FALSE(manager->is_settled());
  advance(2s);
  EXPECT_EQ(manager->sweeps(), 2);
  EXPECT_FALSE(fabric.clock().next_deadline());
  EXPECT_TRUE(reaches("a", lid("b")));
}

TEST_F(Sweep, TheNextChangeRepairsWhatAnSmpHasWritten) {
  start_manager();
  const auto block = directed(wire::Method::set, wire::smp::linear_forwarding_table, {1});
  ASSERT_TRUE(Program(*this, "a", wire::MgmtClass::directed).ask(block));
  EXPECT_FALSE(reaches("a", lid("b")));
  plug("c", 1, false);
  EXPECT_TRUE(reaches("a", lid("b")));
}

TEST_F(Sweep, KeepsValidLidsAndReplacesTheOthers) {
  preset("a", 1, 40, 2);
  preset("b", 1, 42);
  preset("c", 1, 7, 1);
  preset("s", 0, 0xffff);
  preset("t", 0, 1);
  start_manager();
  EXPECT_EQ((std::vector{lid("a"), lid("b"), lid("c"), lid("s", 0), lid("t", 0)}),
            (std::vector{40U, 2U, 4U, 3U, 1U}));
  EXPECT_TRUE(reaches("b", 43));
  EXPECT_NE(table("t")[40], table("t")[41]);
}

TEST_F(Sweep, ARebootedPortGetsItsOldLid) {
  preset("b", 1, 77);
  start_manager();
  const unsigned of_switch = lid("t", 0);
  preset("b", 1, 0);
  preset("t", 0, 0);
  table("t") = {};
  reinitialize(fabric, port_id("b", 1));
  advance();
  EXPECT_EQ(lid("b"), 77);
  EXPECT_EQ(lid("t", 0), of_switch);
  EXPECT_TRUE(reaches("c", 77));
}

TEST_F(Sweep, AnAbsentPortsLidIsKeptForIt) {
  plug("c", 1, false);
  start_manager();
  const unsigned absent = lid("b");
  plug("b", 1, false);
  preset("c", 1, absent);
  plug("c", 1, true);
  plug("b", 1, true);
  EXPECT_EQ(lid("b"), absent);
  EXPECT_NE(lid("c"), absent);
}

TEST_F(Sweep, APartThatIsCutOffWaitsUntilItIsBack) {
  start_manager();
  plug("s", 7, false);
  plug("s", 8, false);
  EXPECT_TRUE(reaches("b", lid("c")));
  plug("c", 1, false);
  plug("c", 1, true);
  EXPECT_EQ(port("c", 1).state(), PortState::init);
  plug("s", 8, true);
  EXPECT_EQ(port("c", 1).state(), PortState::active);
  EXPECT_TRUE(reaches("a", lid("c")));
}

TEST_F(Sweep, ResumesWhenItsOwnLinkReturns) {
  start_manager();
  plug("a", 1, false);
  plug("s", 7, false);
  plug("s", 7, true);
  EXPECT_EQ(port("s", 7).state(), PortState::init);
  plug("a", 1, true);
  EXPECT_EQ(port("s", 7).state(), PortState::active);
  EXPECT_TRUE(reaches("a", lid("b")));
}

TEST_F(Sweep, PortsWithOneGuidGetALidEach) {
  port("c", 1).guid = port("b", 1).guid;
  start_manager();
  EXPECT_NE(lid("b"), lid("c"));
  EXPECT_TRUE(reaches("b", lid("c")));
}

TEST_F(Sweep, KeptTablesStayUntilTheSubnetChanges) {
  preset("a", 1, 1);
  preset("b", 1, 2);
  table("s").set(1, PortNumber{1});
  table("s").set(2, PortNumber{5});
  start_manager({.keep_tables = true});
  fabric.note_change();
  EXPECT_FALSE(reaches("a", 2));
  EXPECT_TRUE(reaches("a", lid("c")));
  plug("s", 7, false);
  EXPECT_TRUE(reaches("a", 2));
}

TEST_F(Sweep, YieldsToAnSmAnywhereUntilTheLastHasGone) {
  start_manager();
  auto first = open_issm("b");
  auto second = open_issm("a");
  EXPECT_FALSE(manager->is_master());
  second.reset();
  plug("b", 1, false);
  plug("c", 1, false);
  plug("c", 1, true);
  EXPECT_FALSE(shows_sm("a"));
  EXPECT_EQ(port("c", 1).state(), PortState::init);
  first.reset();
  advance();
  EXPECT_TRUE(manager->is_master() && shows_sm("a"));
  EXPECT_EQ(port("c", 1).state(), PortState::active);
}

TEST_F(Sweep, TakesOverAnotherSmsTablesOnlyIfTheyWork) {
  start_manager();
  for (const unsigned exit : {7, 8, 5}) {
    auto other = open_issm("a");
    table("s").set(lid("b"), port_number(exit));
    other.reset();
    advance();
    EXPECT_EQ(table("s")[lid("b")] == port_number(exit), exit != 5);
    EXPECT_TRUE(reaches("a", lid("b")));
  }
}

class TwoPlanes : public Sweep {
 protected:
  TwoPlanes()
      : Sweep(R"(
Hca 2 "a"
[1] "s"[1]
[2] "t"[1]

Hca 2 "b"
[1] "s"[2]
[2] "t"[2]

Hca 1 "x"
[1] "y"[1]

Hca 1 "y"
[1] "x"[1]

Switch 8 "s"
[1] "a"[1]
[2] "b"[1]

Switch 8 "t"
[1] "a"[2]
[2] "b"[2]
)") {}
};

TEST_F(TwoPlanes, EachSubnetHasItsOwnManager) {
  start_manager();
  EXPECT_TRUE(shows_sm("a", 1) && shows_sm("a", 2) && shows_sm("x"));
  EXPECT_EQ(port("b", 2).state(), PortState::active);
  EXPECT_TRUE(reaches("y", lid("x")));
  const auto other = open_issm("b");
  EXPECT_FALSE(shows_sm("a", 1));
  EXPECT_TRUE(shows_sm("a", 2) && shows_sm("x"));
}

TEST_F(TwoPlanes, ACableBetweenThemLeavesOneManagerAndNoLidTwice) {
  start_manager();
  const unsigned kept = lid("b", 1);
  port("s", 8).peer = port_id("t", 8);
  port("t", 8).peer = port_id("s", 8);
  plug("s", 8, true);
  EXPECT_TRUE(shows_sm("a", 1));
  EXPECT_FALSE(shows_sm("a", 2));
  EXPECT_EQ(lid("b", 1), kept);
  EXPECT_NE(lid("b", 2), kept);
  EXPECT_TRUE(reaches("a", lid("b", 2)));
}

TEST_F(TwoPlanes, SubnetsWithoutANamedPortAreManagedFromTheirFirstAdapter) {
  start_manager({.ports = {port_id("t", 0)}});
  EXPECT_TRUE(shows_sm("t", 0) && shows_sm("a", 1) && shows_sm("x"));
  EXPECT_FALSE(shows_sm("a", 2));
}

}  // namespace
}  // namespace ibtwin::test
