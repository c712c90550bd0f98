#include "sim/topology/generators/generators.hpp"

#include <deque>

#include "loading.hpp"
#include "sim/topology/generators/built_in.hpp"
#include "sim/topology/hosts.hpp"
#include "sim/topology/summary.hpp"

namespace ibtwin::topology {
namespace {

Topology generated(const std::string& name, const std::string& parameters = "") {
  return generate(name, parse_parameters(parameters));
}

std::string peer_name(const Topology& topology, const std::string& id, unsigned port) {
  const auto peer = topology.peer(end_of(topology, id, port));
  return peer ? topology.node(peer->node).id + ':' + std::to_string(raw(peer->port)) : "";
}

TEST(Generators, GiveTheSizesAndDiametersOfTheirShapes) {
  struct Case {
    const char* name;
    const char* parameters;
    std::size_t switches, adapters, hosts, links, diameter;
  };
  const std::vector<Case> cases{
      {"fat-tree", "", 6, 32, 32, 40, 4},
      {"fat_tree", "leaves=1,spines=0,hosts-per-leaf=2", 1, 2, 2, 2, 2},
      {"fat-tree", "leaves=8,rails=4,links=2,adapters=2", 10, 128, 16, 160, 4},
      {"fat-tree3", "k=12", 180, 432, 432, 1296, 6},
      {"fat-tree3", "k=4,pods=2,hosts_per_leaf=6", 12, 24, 24, 40, 6},
      {"torus", "x=5,y=4,z=4", 80, 80, 80, 320, 8},
      {"torus", "x=2,y=1,hosts_per_switch=0", 2, 0, 0, 2, 1},
      {"mesh", "x=3,y=3,z=3", 27, 27, 27, 81, 8},
      {"ring", "switches=200", 200, 200, 200, 400, 102},
      {"hypercube", "dimensions=7", 128, 128, 128, 576, 9},
      {"dragonfly", "", 20, 20, 20, 60, 5},
      {"dragonfly+", "", 20, 20, 20, 60, 5},
      {"back-to-back", "links=2,adapters=3", 0, 6, 2, 6, 1},
  };
  for (const Case& shape : cases) {
    const Summary found = summarize(generated(shape.name, shape.parameters));
    EXPECT_EQ(std::tuple(found.switches, found.hcas, found.hosts, found.links, found.diameter),
              std::tuple(shape.switches, shape.adapters, shape.hosts, shape.links, shape.diameter))
        << shape.name << ':' << shape.parameters;
  }
}

TEST(Generators, FillOneSubnetWithAThreeLevelTree) {
  const Topology topology = generated("fat-tree3", "k=56");
  EXPECT_EQ(topology.node_count(), 47'824U);
  for (const char* id : {"leaf1567", "spine1567", "core783"}) {
    EXPECT_EQ(topology.node(id_of(topology, id)).port_count(), 56U);
    EXPECT_NE(peer_name(topology, id, 56), "");
  }
}

TEST(Generators, NameHostsAndPutThemOnTheLowestPorts) {
  const Topology topology = generated("fat-tree", "leaves=4,spines=2,hosts_per_leaf=8,rate=edr");
  const Hosts hosts(topology);
  EXPECT_EQ(hosts[hosts.find("")].name, "host0");
  EXPECT_EQ(topology.node(id_of(topology, "host31")).description, "host31 mlx5_0");
  EXPECT_EQ(peer_name(topology, "host31", 1), "leaf3:8");
  EXPECT_EQ(peer_name(topology, "leaf3", 10), "spine1:4");
  EXPECT_EQ(name(topology.rate(topology.links()[0])), "4xEDR");
}

TEST(Generators, PutEachRailOnItsOwnLeaf) {
  const Topology topology =
      generated("fat-tree", "leaves=4,rails=2,hosts_per_leaf=3,switch_ports=40");
  EXPECT_EQ(peer_name(topology, "host4", 1), "leaf2:2");
  EXPECT_EQ(peer_name(topology, "host4-mlx5_1", 1), "leaf3:2");
  EXPECT_EQ(topology.node(id_of(topology, "spine0")).port_count(), 40U);
}

TEST(Generators, GiveEachDirectionOfAGridItsPort) {
  const Topology torus = generated("torus", "x=3,y=3");
  EXPECT_EQ(peer_name(torus, "switch2", 2), "switch0:3");
  EXPECT_EQ(peer_name(torus, "switch2", 4), "switch5:5");
  EXPECT_EQ(peer_name(generated("mesh", "x=3,y=3"), "switch2", 2), "");
}

TEST(Generators, LoseCablesByTheSeedAndStayConnected) {
  for (const Generator& generator : generators()) {
    const std::string name(generator.name);
    const std::string extra = name == "back-to-back" ? ",links=4" : "";
    std::set<std::set<std::string>> outcomes;
    for (int seed = 0; seed < 8; ++seed) {
      const std::string seeded = "seed=" + std::to_string(seed) + extra;
      const Topology whole = generated(name, seeded);
      const Topology damaged = generated(name, "missing=1," + seeded);
      EXPECT_EQ(damaged.links().size() + 1, whole.links().size()) << name;
      EXPECT_TRUE(std::ranges::includes(wiring(whole), wiring(damaged))) << name;
      EXPECT_EQ(summarize(damaged).subnets, extra.empty() ? 1U : 3U) << name;
      outcomes.insert(wiring(damaged));
    }
    EXPECT_GT(outcomes.size(), 1U) << name;
  }
  EXPECT_EQ(summarize(generated("torus", "missing=17,seed=5")).subnets, 1U);
}

// People keep seeds in their tests, so no later version may draw differently.
TEST(Generators, KeepTheMeaningOfASeed) {
  const Topology topology = generated("random", "switches=6,seed=42,missing=1");
  std::string peers;
  for (unsigned port = 2; port <= 4; ++port) peers += peer_name(topology, "switch3", port) + ' ';
  EXPECT_EQ(peers, "switch1:3 switch5:3 switch4:4 ");
}

TEST(Generators, RefuseWhatCannotBe) {
  const std::vector<std::array<const char*, 3>> cases{
      {"tree", "", "no generator 'tree'; there are fat-tree, "},
      {"ring", "switch=3", "ring: no parameter 'switch'; there are switches, "},
      {"ring", "switches", "expected NAME=VALUE, found 'switches'"},
      {"ring", "hosts-per-switch=1,hosts_per_switch=2", "ring: hosts_per_switch is given twice"},
      {"ring", "switches=-3", "ring: switches must be a whole number from 2 to"},
      {"ring", "switches=99999999999999999999", "ring: switches must be from 2 to"},
      {"ring", "rate=fast", "ring: rate must be a width and a speed"},
      {"ring", "missing=2", "ring: missing=2 would split the fabric; it can lose 1 at most"},
      {"ring", "switch_ports=2", "ring: switch0 needs 3 ports, but switch_ports is 2"},
      {"torus", "x=10000,y=10000,z=10000", "torus: that makes 2000000000000 nodes; the limit is"},
      {"dragonfly", "groups=10000", "dragonfly: that makes 100190000 ports; the limit is"},
      {"fat-tree", "hosts_per_leaf=254", "fat-tree: leaf0 would need more than 254 ports"},
      {"fat-tree", "rails=3", "fat-tree: 4 leaves cannot be shared evenly among 3 rails"},
      {"fat-tree3", "k=5", "fat-tree3: k must be even"},
  };
  for (const auto& given : cases) {
    EXPECT_THAT(error_of([&] { generated(given[0], given[1]); }), StartsWith(given[2]));
  }
}

TEST(BuiltIns, LoadWithoutAWarning) {
  ASSERT_GE(built_ins().size(), 5U);
  for (const BuiltIn& built_in : built_ins()) {
    Loader loader;
    EXPECT_EQ(summarize(loader(std::string(built_in.net_file))).subnets,
              built_in.name == "dual-rail" ? 2U : 1U);
    EXPECT_THAT(loader.warnings, IsEmpty());
  }
}

/// The plain way, to compare with: the most links from `from`, and how many switches it reaches.
std::pair<std::size_t, std::size_t> search_from(const Topology& topology, NodeId from,
                                                std::optional<NodeId> failed = {}) {
  std::map<NodeId, std::size_t> links{{from, 0}};
  std::size_t longest = 0;
  std::size_t switches = 0;
  for (std::deque queue{from}; !queue.empty(); queue.pop_front()) {
    const NodeId at = queue.front();
    longest = links[at];
    switches += topology.node(at).is_switch() ? 1 : 0;
    for (unsigned port = 1; port <= topology.node(at).port_count(); ++port) {
      const auto peer = topology.peer({at, port_number(port)});
      if (peer && peer->node != failed && links.emplace(peer->node, longest + 1).second)
        queue.push_back(peer->node);
    }
  }
  return {longest, switches};
}

TEST(Structure, AgreesWithTryingEveryNodeAndEveryFailure) {
  constexpr std::size_t switches = 70;
  for (int seed = 0; seed < 6; ++seed) {
    Topology topology = generated("random", "switches=70,missing=20,seed=" + std::to_string(seed));
    for (unsigned host = 0; host < switches; host += 1 + seed % 3)
      topology.disconnect({NodeId{host}, PortNumber{1}});
    const NodeId first = id_of(topology, "switch0");
    std::size_t longest = 0;
    std::vector<NodeId> cut_switches;
    for (const NodeId id : topology.nodes()) {
      longest = std::max(longest, search_from(topology, id).first);
      const NodeId start = id == first ? id_of(topology, "switch1") : first;
      if (search_from(topology, start, id).second < switches - 1) cut_switches.push_back(id);
    }
    std::size_t bridges = 0;
    for (const Link& link : topology.links()) {
      topology.disconnect(link.one);
      bridges += search_from(topology, first).second < switches ? 1 : 0;
      topology.connect(link.one, link.other);
    }
    EXPECT_EQ(diameter(topology), longest);
    EXPECT_EQ(weak_points(topology).switches, cut_switches);
    EXPECT_EQ(weak_points(topology).links.size(), bridges);
    EXPECT_GT(bridges, 0U);
  }
}

TEST(Structure, ParallelCablesAreNoWeakPointAndAdaptersPassNothingOn) {
  const Summary doubled = summarize(generated("fat-tree", "spines=1,links=2"));
  EXPECT_EQ(doubled.weak_points.switches.size(), 1U);
  EXPECT_THAT(doubled.weak_points.links, IsEmpty());
  EXPECT_EQ(doubled.single_homed_hosts, 32U);
  const Summary lab = summarize(load(fixture("lab.net")));
  EXPECT_EQ(lab.weak_points.links.size(), 1U);
  EXPECT_EQ(lab.single_homed_hosts, 1U);
}

TEST(Structure, TheDiameterIsGivenUpBeyondItsBudget) {
  EXPECT_EQ(diameter(generated("ring", "switches=1000"), 100'000), std::nullopt);
}

}  // namespace
}  // namespace ibtwin::topology
