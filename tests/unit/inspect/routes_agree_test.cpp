// Whatever predicts a packet's way agrees with a real packet, however the tables are damaged.
#include <gtest/gtest.h>

#include <random>

#include "sim/fabric/packets/forwarding.hpp"
#include "sim/fabric/packets/route.hpp"
#include "sim/inspect/routes/route_check.hpp"
#include "sim/inspect/routes/route_load.hpp"
#include "sim/topology/generators/generators.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {
namespace {

using fabric::PortId;

class DamagedTree : public simulation::Simulation, private fabric::Observer {
 public:
  explicit DamagedTree(unsigned seed)
      : Simulation(topology::generate(
            "fat-tree", topology::parse_parameters("leaves=3,spines=2,hosts_per_leaf=2"))),
        random_(seed) {
    start_manager();
    fabric.run_for(1s);
    for (const NodeId id : topology.nodes())
      (fabric[id].is_switch() ? switches_ : ends).push_back(fabric[id].first_port);
    for (unsigned count = seed % 6; count > 0; --count) damage();
    fabric.observe(this);
  }

  /// Whether a packet gets there. `crossed` is then the ports that it left by.
  bool send(PortId from, PortId to) {
    crossed.clear();
    is_lost_ = false;
    transmit(fabric, from,
             {.envelope = {.source = fabric[from].lid(),
                           .destination = fabric[to].lid(),
                           .source_qp = QpNumber::gsi,
                           .destination_qp = QpNumber::gsi,
                           .q_key = gsi_q_key}});
    return !is_lost_;
  }

  std::vector<PortId> ends;
  std::vector<PortId> crossed;

 private:
  void damage() {
    fabric::Node& node = fabric.node_of(switches_[random_() % switches_.size()]);
    const auto any_port = [&] { return port_number(random_() % 5); };
    fabric::Port& port = fabric[node.port(port_number(1 + random_() % 3))];
    const PortId end = ends[random_() % ends.size()];
    switch (random_() % 5) {
      case 0: node.linear_table.set(raw(fabric[end].lid()), any_port()); break;
      case 1: node.switch_info.set(wire::switch_info::linear_top, fabric[end].lid()); break;
      case 2: port.info.set(wire::port_info::state, wire::PortState::init); break;
      case 3: port.writable_tables().sl_to_vl.set(raw(any_port()), ~fabric::SlToVl{0}); break;
      default: fabric[end].writable_tables().sl_to_vl.set(0, ~fabric::SlToVl{0});
    }
  }

  void on_crossing(PortId exit, unsigned /*lane*/, const fabric::Packet& /*packet*/) override {
    crossed.push_back(exit);
  }
  void on_loss(PortId /*at*/, fabric::Loss /*why*/, const fabric::Packet& /*packet*/) override {
    is_lost_ = true;
  }
  void on_send(const fabric::Packet& /*packet*/) override {}
  void on_arrival(const fabric::Arrival& /*arrival*/) override {}
  void on_refusal(const fabric::Arrival& /*arrival*/, fabric::Loss /*why*/) override {}
  void on_reassembly(const fabric::Arrival& /*first*/, std::uint32_t /*segments*/,
                     std::size_t /*length*/) override {}
  void on_timeout(const fabric::Packet& /*sent*/) override {}

  std::mt19937 random_;
  std::vector<PortId> switches_;
  bool is_lost_ = false;
};

std::uint64_t paths_lost_by_check(const fabric::Fabric& fabric) {
  inspect::RouteCheck check(fabric, {});
  while (!check.is_done()) check.step(nullptr);
  std::uint64_t lost = 0;
  for (const auto& entry : check.report().losses) lost += entry.second.paths;
  return lost;
}

TEST(RoutesAgree, ThatASwitchEnforcesPartitions) {
  Bench bench;
  bench.activate();
  const auto can_talk = [&] {
    const PortId one = bench.port_id("a", 1);
    const PortId other = bench.port_id("b", 1);
    return carry_a_partition(bench.fabric, follow_route(bench.fabric, one, other),
                             follow_route(bench.fabric, other, one));
  };
  bench.port("s", 2).writable_tables().p_keys.set(0, PKey{0x8001});
  EXPECT_TRUE(can_talk());
  bench.port("s", 2).info.set(wire::port_info::enforce_inbound, true);
  EXPECT_FALSE(can_talk());
}

TEST(RoutesAgree, WithRealPacketsOnDamagedTables) {
  std::uint64_t lost_in_all = 0;
  for (unsigned seed = 0; seed < 120; ++seed) {
    DamagedTree tree(seed);
    const std::vector<std::uint64_t> loads = inspect::routes_by_exit(tree.fabric);
    std::vector<std::uint64_t> crossings(loads.size());
    std::uint64_t lost = 0;
    bool has_loop = false;
    for (const PortId from : tree.ends) {
      for (const PortId to : tree.ends) {
        if (from == to) continue;
        const fabric::Route route = follow_route(tree.fabric, from, to);
        const bool arrives = tree.send(from, to);
        ASSERT_EQ(route.outcome == fabric::Route::Outcome::arrives, arrives) << "seed " << seed;
        ASSERT_TRUE(!arrives || route.exits == tree.crossed) << "seed " << seed;
        has_loop = has_loop || route.outcome == fabric::Route::Outcome::loops;
        lost += arrives ? 0 : 1;
        for (const PortId exit : route.exits)
          crossings[raw(exit)] += tree.fabric.node_of(exit).is_switch() ? 1 : 0;
      }
    }
    ASSERT_EQ(paths_lost_by_check(tree.fabric), lost) << "seed " << seed;
    // The load leaves out the switches of a loop.
    ASSERT_TRUE(has_loop || loads == crossings) << "seed " << seed;
    lost_in_all += lost;
  }
  EXPECT_GT(lost_in_all, 300U);
}

}  // namespace
}  // namespace ibtwin::test
