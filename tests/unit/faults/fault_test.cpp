#include <gtest/gtest.h>

#include "sim/arguments/words.hpp"
#include "sim/simulation/simulation.hpp"
#include "sim/twin/load_topology.hpp"

namespace ibtwin::faults {
namespace {

using Words = std::vector<std::string>;

class Faults : public testing::Test, protected simulation::Simulation {
 protected:
  Faults() : Simulation(twin::load_topology({.name = "two-level"}), 7) {}

  static Saved parsed(const Words& words) {
    const Kind& kind = kind_of(words[0]);
    return {kind.command, parse_words({kind.command, kind.parameters}, words)};
  }
};

TEST_F(Faults, EveryKindLoadsAsItWasSaved) {
  const std::vector<Words> examples{
      {"unplug", "h2"},
      {"flap", "leaf1:7", "--period", "0.3", "--count", "4"},
      {"degrade", "h2", "--speed", "QDR"},
      {"power-off", "leaf1"},
      {"remove-adapter", "h3"},
      {"remove-node", "spine2"},
      {"set-guid", "h1", "0xfedcba9876543210"},
      {"duplicate-guid", "h1", "h2"},
      {"set-port-guid", "h1", "9"},
      {"drop", "--link", "h1", "--attribute", "PathRecord", "--probability", "0.3"},
      {"delay", "0.25", "--node", "leaf2", "--method", "ReportResp"},
      {"duplicate", "--class", "0x31", "--count", "2"},
      {"reorder"},
      {"silence", "h4", "--attribute", "0x15"},
      {"respond", "busy", "--class", "directed"},
      {"omit", "h4", "--attribute", "PortCountersExtended"},
      {"patch", "leaf1", "PortInfo", "Mkey", "0xfedcba9876543210", "--port", "3", "--count", "2"},
      {"slow-firmware", "leaf1", "0.003", "--queue", "2", "--method", "Set"},
      {"take-over", "h1", "--attribute", "CableInfo"},
      {"hold", "--sender", "h2", "--class", "sa"},
      {"set-counter", "h4", "SymbolErrorCounter", "18446744073709551615"},
      {"grow-counter", "leaf1:2", "PortXmitWait", "0.1"},
      {"traffic", "h1", "leaf4:3", "1e9", "--packet-size", "64"},
      {"fail-call", "h1", "ioctl", "EBUSY", "--count", "3"},
      {"fail-verb", "h1", "ibv_reg_mr", "ENOMEM", "--count", "2"},
      {"lower-limit", "h1", "max_qp", "8"},
      {"drop", "--packets", "data", "--probability", "0.5"},
      {"degrade-pcie", "h1", "--width", "4", "--speed", "2.5"},
      {"set-file", "h1", "ports/1/extra", "two words", "--create"},
      {"no-pma-text", "h1"},
      {"fail-file", "h1", "state", "5"}};
  std::vector<Fault> earlier;
  for (const Kind& kind : all_kinds()) {
    SCOPED_TRACE(kind.command);
    const auto example = std::ranges::find(
        examples, kind.command, [](const Words& words) { return std::string_view(words[0]); });
    ASSERT_NE(example, examples.end());
    const Fault fault = load(parsed(*example), names);
    Saved saved = save(fault, names);
    saved.arguments = Json::parse(saved.arguments.dump());
    EXPECT_EQ(load(saved, names), fault);
    EXPECT_EQ(std::ranges::count(earlier, fault), 0);
    earlier.push_back(fault);
  }
}

TEST_F(Faults, BothEndsNameOneFaultOfACable) {
  const Fault near = load(parsed({"unplug", "leaf4:7"}), names);
  EXPECT_EQ(near, load(parsed({"unplug", "spine1:4"}), names));
  EXPECT_EQ(faults.add(near, {}), faults.add(near, {}));
}

/// Which of these MADs, each with its own modifier, a lossy cable at h1 lets through.
std::set<std::uint32_t> survivors(bool with_other_fault, bool backwards, std::uint64_t seed) {
  simulation::Simulation simulation(twin::load_topology({.name = "two-level"}), seed);
  const PortId one = simulation.names.port("h1");
  const PortId other = simulation.names.port("h2");
  if (with_other_fault)
    simulation.faults.add(OnMads{.rule = {.link = other, .probability = 0.5}}, {});
  simulation.faults.add(OnMads{.rule = {.link = one, .probability = 0.25}}, {});
  std::set<std::uint32_t> passed;
  for (std::uint32_t step = 0; step < 1000; ++step) {
    const std::uint32_t modifier = backwards ? 999 - step : step;
    fabric::Packet packet;
    packet.mad.set(wire::mad::modifier, modifier);
    packet.mad.set(wire::mad::tid, step);
    simulation.fabric.faults().lets_pass(fabric::Leg::link, other, packet);
    if (simulation.fabric.faults().lets_pass(fabric::Leg::link, one, packet))
      passed.insert(modifier);
  }
  return passed;
}

TEST(Chances, DependOnTheSeedButNotOnOtherFaultsOrTheOrderOfMads) {
  const auto alone = survivors(false, false, 1);
  EXPECT_NEAR(alone.size(), 750, 45);
  EXPECT_EQ(survivors(true, false, 1), alone);
  EXPECT_EQ(survivors(false, true, 1), alone);
  EXPECT_NE(survivors(false, false, 2), alone);
}

}  // namespace
}  // namespace ibtwin::faults
