// Tables that have followed many changes equal those that are computed afresh.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "sim/fabric/links.hpp"
#include "sim/inspect/routes/route_check.hpp"
#include "sim/manager/routing/multicast_trees.hpp"
#include "sim/topology/generators/generators.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {
namespace {

using fabric::PortId;
using manager::Links;

struct Shape {
  const char* name;
  const char* parameters;
  bool is_tree;
};

// The second and the last have more switches than one batch of destinations holds.
constexpr std::array changing_shapes{
    Shape{"fat-tree", "leaves=6,spines=3,hosts_per_leaf=3,links=2", true},
    Shape{"fat-tree3", "k=8,missing=9", true},
    Shape{"fat-tree3", "k=4", true},
    Shape{"ring", "switches=9", false},
    Shape{"dragonfly", "groups=4", false},
    Shape{"torus", "x=5,y=5,z=3,hosts_per_switch=1", false}};

class Changing : public simulation::Simulation {
 public:
  Changing(const Shape& shape, unsigned seed)
      : Simulation(topology::generate(shape.name, topology::parse_parameters(shape.parameters))),
        random(seed) {
    start_manager();
    const topology::End end =
        simulation::manager_ports(topology, hosts, simulation::ManagerKind::built_in).at(0);
    sm = fabric[end.node].port(end.port);
  }

  /// Up to three changes at once, of which about half are repairs.
  void change() {
    const std::vector<topology::Link> links = topology.links();
    for (auto count = 1 + random() % 3; count > 0; --count) {
      const topology::End end = links[random() % links.size()].one;
      const auto kind = random() % 16;
      if (kind < 7 && !unplugged_.empty()) {
        std::swap(unplugged_[random() % unplugged_.size()], unplugged_.back());
        set_plugged(fabric, unplugged_.back(), true);
        unplugged_.pop_back();
      } else if (kind == 15 && end.node != fabric[sm].node) {
        reboot(end.node);
      } else {
        set_plugged(fabric, unplugged_.emplace_back(fabric[end.node].port(end.port)), false);
      }
    }
    fabric.run_for(1s);
  }

  [[nodiscard]] manager::Discovered found() const { return discover(fabric, sm, Links::up); }

  void route_afresh(manager::Routing& routing) {
    Lid top = Lid::none;
    for (const PortId id : found().end_ports) top = std::max(top, fabric[id].lid());
    routing.route({fabric, discover(fabric, sm, Links::cabled), found()}, top);
  }

  [[nodiscard]] std::vector<std::vector<PortNumber>> tables() const {
    std::vector<std::vector<PortNumber>> all;
    for (const NodeId id : found().switches) {
      const auto entries = fabric::entries_in_use(fabric[id]);
      all.emplace_back(entries.begin(), entries.end());
    }
    return all;
  }

  [[nodiscard]] inspect::RouteReport check() const {
    inspect::RouteCheck check(fabric, {.only_ports = found().end_ports, .only_connected = true});
    while (!check.is_done()) check.step(nullptr);
    return check.report();
  }

  std::mt19937 random;
  PortId sm = PortId::none;

 private:
  void reboot(NodeId node) {
    std::vector<PortId> plugged;
    for (unsigned number = 1; number <= fabric[node].port_count; ++number) {
      const PortId id = fabric[node].port(port_number(number));
      if (fabric[id].plugged) set_plugged(fabric, plugged.emplace_back(id), false);
    }
    fabric.reset(topology, node);
    fabric.note_change();
    for (const PortId id : plugged) set_plugged(fabric, id, true);
  }

  std::vector<PortId> unplugged_;
};

TEST(Incremental, UnicastTablesAreSoundAndEqualFreshOnes) {
  std::uint64_t paths = 0;
  for (unsigned seed = 0; seed < 2 * changing_shapes.size(); ++seed) {
    const Shape& shape = changing_shapes.at(seed / 2);
    Changing subnet(shape, seed);
    for (unsigned step = 0; step < 25; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      subnet.change();
      const inspect::RouteReport report = subnet.check();
      ASSERT_EQ(report.lost_paths(), 0);
      ASSERT_TRUE(!shape.is_tree || report.credit_loops.empty());
      ASSERT_TRUE(shape.is_tree || report.longer_paths == 0);
      paths += report.paths;

      const auto followed = subnet.tables();
      manager::Routing fresh(subnet.fabric);
      subnet.route_afresh(fresh);
      ASSERT_EQ(followed, subnet.tables());
    }
  }
  EXPECT_GT(paths, 2'000'000);
}

TEST(Incremental, ChangesThatComeTooFastShareTheirSweeps) {
  Changing subnet(changing_shapes[2], 0);
  constexpr unsigned changes = 6000;
  for (unsigned count = 0; count < changes; ++count) {
    set_plugged(subnet.fabric, subnet.sm, count % 2 == 1);
    subnet.fabric.run_for(1us);
  }
  EXPECT_LT(subnet.manager->sweeps(), changes / 4);
  subnet.fabric.run_for(1ms);
  EXPECT_TRUE(subnet.manager->is_settled());
  EXPECT_EQ(subnet.check().lost_paths(), 0);
}

/// The end ports that the first group's entries lead to. No branch may end at a switch.
std::set<PortId> ends_of_tree(const Changing& subnet) {
  std::set<PortId> ends;
  for (const NodeId id : subnet.found().switches) {
    const fabric::Node& node = subnet.fabric[id];
    unsigned entries = 0;
    for (unsigned number = 0; number <= node.port_count; ++number) {
      if ((node.multicast_table[number / 16] >> number % 16 & 1U) == 0) continue;
      ++entries;
      const PortId exit = node.port(port_number(number));
      const PortId far = number == 0 ? exit : subnet.fabric[exit].peer;
      if (subnet.fabric.end_port(far) == far) ends.insert(far);
    }
    EXPECT_NE(entries, 1);
  }
  return ends;
}

TEST(Incremental, AMulticastTreeJoinsItsMembersAndNothingElse) {
  for (const Shape& shape : {changing_shapes[2], changing_shapes[3]}) {
    Changing changing(shape, 1);
    manager::Subnet subnet{.fabric = changing.fabric, .sm_port = changing.sm};
    subnet.found = changing.found();
    changing.route_afresh(subnet.routing);
    manager::MulticastTrees trees(subnet);
    trees.update_spanning_tree();
    std::vector<PortId> joined;
    for (unsigned step = 0; step < 200; ++step) {
      if (changing.random() % 5 < joined.size()) {
        std::swap(joined[changing.random() % joined.size()], joined.back());
        trees.remove(Lid::first_multicast, joined.back());
        joined.pop_back();
      } else {
        const std::vector<PortId>& ports = subnet.found.end_ports;
        trees.add(Lid::first_multicast,
                  joined.emplace_back(ports[changing.random() % ports.size()]));
      }
      const std::set<PortId> members(joined.begin(), joined.end());
      ASSERT_EQ(ends_of_tree(changing), members.size() < 2 ? std::set<PortId>() : members);
      ASSERT_TRUE(changing.check().broken_trees.empty());
    }
  }
}

}  // namespace
}  // namespace ibtwin::test
