#include "sim/fabric/links.hpp"

#include <gtest/gtest.h>

#include "sim/host/sysfs/sysfs.hpp"
#include "sim/wire/performance.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::fabric {
namespace {

class Links : public testing::Test, public test::Bench {
 protected:
  using Physical = wire::PhysicalState;
  using Logical = wire::PortState;

  Links() { activate(); }

  Physical physical(const std::string& node, unsigned number) {
    return port(node, number).info.get(wire::port_info::physical_state);
  }

  bool b_answers(wire::MgmtClass kind, wire::Attribute attribute) {
    test::Program program(*this, "a", kind);
    return program.ask(make_request(kind, wire::Method::get, attribute), {.lid = Lid{2}})
        .has_value();
  }
  bool passes_smps() { return b_answers(wire::MgmtClass::subnet, wire::smp::node_info); }
  bool passes_data() { return b_answers(wire::MgmtClass::performance, wire::pma::port_counters); }
};

TEST_F(Links, ThreeHundredFlapsShowInSysfsUntilTheCounterIsFull) {
  const host::Sysfs sysfs(kernel, hosts.find("b"));
  const auto read = [&](const std::string& name) {
    return sysfs.attribute("/sys/class/infiniband/mlx5_0/ports/1/" + name)->read();
  };
  for (unsigned flap = 1; flap <= 300; ++flap) {
    set_plugged(fabric, port_id("s", 2), false);
    ASSERT_EQ(read("state").bytes + read("phys_state").bytes, "1: DOWN\n2: Polling\n");
    set_plugged(fabric, port_id("b", 1), true);
    ASSERT_EQ(read("state").bytes + read("phys_state").bytes, "2: INIT\n5: LinkUp\n");
    ASSERT_EQ(read("counters/link_downed").bytes, std::to_string(std::min(flap, 255U)) + '\n');
  }
  fabric.node_of(port_id("b", 1)).omissions.push_back({wire::MgmtClass::performance, {}});
  EXPECT_EQ(read("counters/link_downed").error, EINVAL);
}

TEST_F(Links, ASleepingPortWakesOnlyWhenItsPeerPolls) {
  port("b", 1).info.set(wire::port_info::link_down_default, Physical::sleep);
  set_physical_state(fabric, port_id("s", 2), Physical::sleep);
  EXPECT_EQ(physical("b", 1), Physical::sleep);
  EXPECT_EQ(physical("s", 2), Physical::sleep);
  set_physical_state(fabric, port_id("s", 2), Physical::polling);
  EXPECT_EQ(physical("b", 1), Physical::link_up);
}

TEST_F(Links, ADisabledPortStaysSoWhenItsCableIsReplaced) {
  set_physical_state(fabric, port_id("s", 2), Physical::disabled);
  set_plugged(fabric, port_id("s", 2), false);
  set_plugged(fabric, port_id("s", 2), true);
  EXPECT_EQ(physical("s", 2), Physical::disabled);
  EXPECT_EQ(port("b", 1).state(), Logical::down);
  EXPECT_EQ(port("b", 1).counters[Counter::link_downed], 1);
}

TEST_F(Links, BeforeActiveOnlySmpsLeaveAPort) {
  for (const Logical state : {Logical::init, Logical::armed}) {
    port("s", 2).info.set(wire::port_info::state, state);
    EXPECT_TRUE(passes_smps());
    EXPECT_FALSE(passes_data());
  }
  EXPECT_EQ(port("s", 2).counters[Counter::xmit_discards], 2);
  set_plugged(fabric, port_id("s", 2), false);
  EXPECT_FALSE(passes_smps());
}

TEST_F(Links, DataActivatesAnArmedPortButNotOneInInit) {
  port("b", 1).info.set(wire::port_info::state, Logical::init);
  EXPECT_FALSE(passes_data());
  port("b", 1).info.set(wire::port_info::state, Logical::armed);
  EXPECT_TRUE(passes_data());
  EXPECT_EQ(port("b", 1).state(), Logical::active);
}

TEST_F(Links, ABadCableGetsTheErrorCorrectionOfTheSpeedThatItCarries) {
  const Rates hdr = Rates::up_to({.speed = Speed::hdr});
  const auto retrain = [&] {
    set_physical_state(fabric, port_id("s", 2), Physical::polling);
    return std::pair(port("b", 1).rate().speed, port("b", 1).fec.active);
  };
  port("b", 1).set_enabled(hdr);
  port("s", 2).set_enabled(hdr);
  EXPECT_EQ(retrain(), std::pair(Speed::hdr, wire::FecMode::reed_solomon_544));
  fabric.faults().rate_limits()[port_id("b", 1)] = {.speed = Speed::qdr};
  EXPECT_EQ(retrain(), std::pair(Speed::qdr, wire::FecMode::none));
}

}  // namespace
}  // namespace ibtwin::fabric
