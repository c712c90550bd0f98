#include <gtest/gtest.h>

#include <ibtwin/scenario.hpp>

using namespace std::chrono_literals;

TEST(Scenario, OpenSmRoutesAroundAPulledCable) {
  ibtwin::Scenario fabric(
      {.topology = "fat-tree:leaves=4,spines=2,hosts_per_leaf=8", .sm = "opensm"});
  const auto uplink = fabric.route("host1", "host31").at(1);
  fabric.unplug(uplink.from);
  fabric.wait_until([&] { return fabric.reachable("host1", "host31"); }, 60s);
  EXPECT_NE(fabric.route("host1", "host31").at(1), uplink);

  const auto done =
      fabric.run("host1", {"smpquery", "nodedesc", std::to_string(fabric.lid("host31"))});
  EXPECT_EQ(done.status, 0) << done.err;
  EXPECT_NE(done.out.find("host31 mlx5_0"), std::string::npos);
}

TEST(Scenario, AnyCommandWorksUnderTheManualClock) {
  ibtwin::Scenario fabric({.manual_clock = true});
  const unsigned fault = fabric.inject("flap", {{"port", "host1"}, {"period", 60}});
  fabric.call("advance", {{"seconds", 601}});
  EXPECT_EQ(fabric.call("counters", {{"port", "host1"}})["link_downed"], 11);
  EXPECT_FALSE(fabric.reachable("host0", "host1"));
  fabric.undo(fault);
  EXPECT_TRUE(fabric.reachable("host0", "host1"));
}

TEST(Scenario, FailuresThrow) {
  ibtwin::Scenario fabric;
  EXPECT_THROW(fabric.unplug("nobody:1"), std::runtime_error);
  EXPECT_THROW(fabric.wait_until([] { return false; }, 1ms), std::runtime_error);
}
