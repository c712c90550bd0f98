#include <gmock/gmock.h>

#include <deque>
#include <map>
#include <set>

#include "sim/fabric/links.hpp"
#include "sim/topology/generators/generators.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {
namespace {

using fabric::PortId;

class Routed : public simulation::Simulation {
 public:
  Routed(std::string_view shape, std::string_view parameters)
      : Simulation(topology::generate(shape, topology::parse_parameters(parameters))) {
    start_manager();
    for (const NodeId id : topology.nodes()) {
      (fabric[id].is_switch() ? switches : adapters).push_back(fabric[id].first_port);
    }
  }

  /// The ports by which a packet leaves, read from the tables without the manager's help.
  [[nodiscard]] std::vector<PortId> exits(PortId from, PortId to) const {
    std::vector<PortId> way;
    for (PortId at = from; at != to; at = fabric.end_port(fabric[way.back()].peer)) {
      const fabric::Node& node = fabric.node_of(at);
      const PortNumber exit = node.linear_table[raw(fabric[to].lid())];
      if (way.size() > 200 || (node.is_switch() ? !node.has_port(exit) : at != from)) {
        throw std::runtime_error("no route");
      }
      way.push_back(node.is_switch() ? node.port(exit) : at);
      if (fabric[way.back()].state() != wire::PortState::active || !fabric[way.back()].plugged) {
        throw std::runtime_error("a route over a dead port");
      }
    }
    return way;
  }

  [[nodiscard]] std::map<PortId, std::size_t> distances(PortId from) const {
    std::map<PortId, std::size_t> found{{from, 0}};
    for (std::deque<PortId> queue{from}; !queue.empty(); queue.pop_front()) {
      const fabric::Node& node = fabric.node_of(queue.front());
      if (!node.is_switch() && queue.front() != from) continue;
      for (unsigned number = 1; number <= node.port_count; ++number) {
        const fabric::Port& port = fabric[node.port(port_number(number))];
        if (!port.plugged) continue;
        const PortId next = fabric.end_port(port.peer);
        if (found.emplace(next, found[queue.front()] + 1).second) queue.push_back(next);
      }
    }
    return found;
  }

  [[nodiscard]] std::vector<PortId> end_ports() const {
    std::vector<PortId> all = adapters;
    all.insert(all.end(), switches.begin(), switches.end());
    return all;
  }

  [[nodiscard]] bool joins_switches(PortId id) const {
    return fabric.node_of(id).is_switch() && fabric.node_of(fabric[id].peer).is_switch();
  }

  /// Whether the routes among these ports make a circle of links that wait for each other.
  [[nodiscard]] bool has_credit_loop(const std::vector<PortId>& ports) const {
    std::map<PortId, std::set<PortId>> waits_for;
    for (const PortId from : ports) {
      for (const PortId to : ports) {
        const auto way = exits(from, to);
        for (std::size_t hop = 1; hop < way.size(); ++hop) waits_for[way[hop - 1]].insert(way[hop]);
      }
    }
    const auto can_drain = [&](const auto& link) {
      return std::ranges::none_of(link.second, [&](PortId id) { return waits_for.contains(id); });
    };
    while (std::erase_if(waits_for, can_drain) > 0) continue;
    return !waits_for.empty();
  }

  [[nodiscard]] std::vector<std::vector<PortNumber>> tables() const {
    std::vector<std::vector<PortNumber>> all;
    for (const PortId id : switches) {
      const auto entries = fabric.node_of(id).linear_table.written();
      all.emplace_back(entries.begin(), entries.end());
    }
    return all;
  }

  void plug(PortId port, bool plugged) {
    set_plugged(fabric, port, plugged);
    fabric.run_for(0ns);
  }

  std::vector<PortId> adapters;
  std::vector<PortId> switches;
};

void expect_shortest(const Routed& routed, const std::vector<PortId>& ports) {
  for (const PortId from : ports) {
    const auto distances = routed.distances(from);
    for (const PortId to : ports) ASSERT_EQ(routed.exits(from, to).size(), distances.at(to));
  }
}

TEST(Routing, OutsideTreesEveryRouteIsAShortestOne) {
  // Several have more switches than one batch of destinations holds.
  const std::vector<std::pair<std::string, std::string>> shapes{{"torus", "x=5,y=4,z=4"},
                                                                {"ring", "switches=65"},
                                                                {"random", "switches=130,seed=3"},
                                                                {"dragonfly", "groups=5"},
                                                                {"back-to-back", "links=1"}};
  for (const auto& [shape, parameters] : shapes) {
    SCOPED_TRACE(shape);
    const Routed routed(shape, parameters);
    expect_shortest(routed, routed.end_ports());
  }
}

TEST(Routing, InFatTreesEveryRouteBetweenHostsIsAShortestOne) {
  const Routed two_levels("fat-tree", "links=2");
  expect_shortest(two_levels, two_levels.end_ports());
  const Routed three_levels("fat-tree3", "k=8,missing=9");
  expect_shortest(three_levels, three_levels.adapters);
}

/// How many routes between adapters cross each link between switches, and on how many links.
std::map<std::size_t, std::size_t> link_loads(const Routed& routed) {
  std::map<PortId, std::size_t> routes;
  for (const PortId from : routed.adapters) {
    for (const PortId to : routed.adapters) {
      for (const PortId exit : routed.exits(from, to)) {
        if (routed.joins_switches(exit)) ++routes[exit];
      }
    }
  }
  std::map<std::size_t, std::size_t> links;
  for (const auto& entry : routes) ++links[entry.second];
  return links;
}

TEST(Routing, LoadsAllLinksOfAFatTreesLevelAlike) {
  using testing::ElementsAre;
  using testing::Pair;
  // 128 hosts. A leaf's 4 reach 124 others over 4 links, and a pod's 16 reach 112 over 16.
  EXPECT_THAT(link_loads(Routed("fat-tree3", "k=8")), ElementsAre(Pair(112, 256), Pair(124, 256)));
  // A leaf's 8 reach 24 others over 4 links.
  EXPECT_THAT(link_loads(Routed("fat-tree", "leaves=4,spines=2,hosts_per_leaf=8,links=2")),
              ElementsAre(Pair(48, 32)));
}

TEST(Routing, FatTreesHaveNoCreditLoop) {
  const Routed two_levels("fat-tree", "leaves=6,spines=4,hosts_per_leaf=4");
  EXPECT_FALSE(two_levels.has_credit_loop(two_levels.end_ports()));
  const Routed three_levels("fat-tree3", "k=6");
  EXPECT_FALSE(three_levels.has_credit_loop(three_levels.end_ports()));
  const Routed ring("ring", "switches=6");
  EXPECT_TRUE(ring.has_credit_loop(ring.adapters));
}

TEST(Routing, GoesRoundAnyCableAndBackAgain) {
  Routed routed("fat-tree3", "k=4");
  const auto healthy = routed.tables();
  unsigned tried = 0;
  for (const topology::Link& link : routed.topology.links()) {
    const PortId port = routed.fabric[link.one.node].port(link.one.port);
    if (!routed.joins_switches(port)) continue;
    routed.plug(port, false);
    expect_shortest(routed, routed.adapters);
    EXPECT_FALSE(routed.has_credit_loop(routed.end_ports()));
    routed.plug(port, true);
    EXPECT_EQ(routed.tables(), healthy);
    ++tried;
  }
  EXPECT_EQ(tried, 32);
}

TEST(Routing, AnAdaptersAbsenceMovesNoOtherRoute) {
  Routed routed("fat-tree3", "k=4");
  auto expected = routed.tables();
  const PortId gone = routed.adapters[2];
  for (auto& table : expected) table[raw(routed.fabric[gone].lid())] = PortNumber::none;
  routed.plug(gone, false);
  EXPECT_EQ(routed.tables(), expected);
}

TEST(Routing, MoreEndPortsThanLidsIsAnError) {
  EXPECT_THAT([] { Routed("fat-tree", "leaves=200,spines=1,hosts_per_leaf=250"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr(
                  "has 50201 end ports, and its 49151 unicast LIDs leave 1050 of them without")));
}

}  // namespace
}  // namespace ibtwin::test
