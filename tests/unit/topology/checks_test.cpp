// Comparing two topologies, finding what stands out in one, and the names in the results.
#include <nlohmann/json.hpp>
#include <random>

#include "loading.hpp"
#include "sim/topology/checks/results.hpp"
#include "sim/topology/formats/writers.hpp"
#include "sim/topology/generators/generators.hpp"

namespace ibtwin::topology {
namespace {

using Checked = nlohmann::ordered_json;

Topology made_by(const std::string& kind, const std::string& parameters) {
  return generate(kind, parse_parameters(parameters));
}

Topology small_tree(const std::string& more = "") {
  return made_by("fat-tree", "leaves=4,spines=2,hosts_per_leaf=4,switch_ports=12" + more);
}

End port_called(const Topology& topology, const std::string& node, unsigned port) {
  return {Hosts(topology).find_node(node), port_number(port)};
}

void swap_cables(Topology& topology, End one, End other) {
  const End first = topology.peer(one).value();
  const End second = topology.peer(other).value();
  topology.disconnect(one);
  topology.disconnect(other);
  topology.connect(one, second);
  topology.connect(other, first);
}

/// As hardware would show it: with real GUIDs, in another order, and changed by `edit`.
Topology as_dumped(
    const Topology& plan, const std::function<void(Node&)>& edit = [](Node&) {}) {
  Topology dump;
  const auto mirror = [&](NodeId id) {
    return static_cast<NodeId>(plan.node_count() - 1 - raw(id));
  };
  for (const NodeId id : plan.nodes()) {
    Node node = plan.node(mirror(id));
    node.guid = Guid{0x2c9'0000'0000 + raw(node.guid)};
    edit(node);
    node.id = "N-" + std::to_string(raw(node.guid));
    number_ports(node);
    dump.add(std::move(node));
  }
  for (const auto& [one, other] : plan.links())
    dump.connect({mirror(one.node), one.port}, {mirror(other.node), other.port});
  return dump;
}

Checked compared(const Topology& old_topology, const Topology& new_topology) {
  const NamedTopology old(old_topology);
  const NamedTopology fresh(new_topology);
  return diff_as_json(diff(old, fresh), old, fresh);
}

Checked checked(const Topology& topology) { return check_as_json(topology, Hosts(topology)); }

/// Each entry of each list that is not empty, as the list's key and the entry's values.
std::vector<std::string> entries_of(const Checked& result) {
  std::vector<std::string> entries;
  for (const auto& [key, list] : result.items()) {
    for (const Checked& entry : list.is_array() ? list : Checked::array()) {
      std::string text = key;
      for (const Checked& value : entry)
        text += " " + (value.is_string() ? value.get<std::string>() : value.dump());
      entries.push_back(text);
    }
  }
  return entries;
}

TEST(Diff, NamesEachKindOfChange) {
  const Topology old = small_tree();
  Topology fresh = old;
  fresh.disconnect(port_called(old, "leaf0", 5));
  fresh.connect(port_called(old, "leaf2", 9), port_called(old, "spine1", 9));
  swap_cables(fresh, port_called(old, "leaf1", 1), port_called(old, "leaf3", 2));
  fresh.set_enabled(port_called(old, "leaf2", 6), Rates::up_to({Width::x2, Speed::hdr}));
  const Checked result = compared(old, fresh);
  EXPECT_THAT(
      entries_of(result),
      ElementsAre("missing leaf0:5 spine0:1 4xHDR", "added leaf2:9 spine1:9 4xHDR",
                  "moved host4:1 leaf3:2 4xHDR leaf1:1", "moved host13:1 leaf1:1 4xHDR leaf3:2",
                  "slower leaf2:6 spine1:3 2xHDR 4xHDR"));
  EXPECT_EQ(result["unchanged"], 20);
}

TEST(Diff, MatchesAPlanByNamesInAnyStyle) {
  const Topology plan = small_tree();
  const Topology dump = as_dumped(plan, [](Node& node) {
    node.description =
        node.is_switch() ? "MF0;" + node.description + ":MQM8700/U1"
                         : replaced(replaced(node.description, "mlx5_0", "HCA-1"), "host", "HOST");
  });
  EXPECT_THAT(entries_of(compared(plan, dump)), IsEmpty());
}

TEST(Diff, FindsNamelessNodesByTheirCables) {
  const Topology plan = small_tree();
  Topology dump = as_dumped(plan, [](Node& node) {
    if (node.is_switch()) node.description = "Quantum Mellanox Technologies";
    if (node.description == "host7 mlx5_0")
      node.description = "MT4123 ConnectX6 Mellanox Technologies";
  });
  dump.disconnect(port_called(dump, "host2", 1));
  EXPECT_THAT(entries_of(compared(plan, dump)), ElementsAre("missing host2:1 leaf0:3 4xHDR"));
}

TEST(Diff, TrustsGuidsOverNamesAndTellsOfReplacements) {
  const Topology plan = small_tree();
  const Topology fresh = as_dumped(plan, [](Node& node) {
    if (node.description == "leaf1") node.guid = Guid{0xabc'0000'0000};
    if (node.description == "host0 mlx5_0") {
      node.description = "host1 mlx5_0";
    } else if (node.description == "host1 mlx5_0") {
      node.description = "host0 mlx5_0";
    }
  });
  EXPECT_THAT(entries_of(compared(as_dumped(plan), fresh)),
              ElementsAre(StartsWith("replaced leaf1 0x00000abc00000000 leaf1 0x000002c9002")));
}

TEST(Diff, CallsAnotherHostInAHostsPlaceAWrongCable) {
  const Topology plan = small_tree();
  const Topology dump = as_dumped(plan, [](Node& node) {
    if (node.description == "host3 mlx5_0") node.description = "stranger mlx5_0";
  });
  EXPECT_THAT(entries_of(compared(plan, dump)),
              ElementsAre("moved leaf0:4 stranger:1 4xHDR host3:1", "missing_nodes host3",
                          "added_nodes stranger"));
}

TEST(Diff, AccountsForEveryCableOfBothSides) {
  std::mt19937 chance(18);
  const Topology old = made_by("fat-tree3", "k=4");
  for (unsigned round = 0; round < 30; ++round) {
    Topology fresh = old;
    std::vector<Link> links = old.links();
    std::ranges::shuffle(links, chance);
    const std::size_t swaps = round % 4;
    const std::size_t cuts = round % 3;
    for (std::size_t swap = 0; swap < swaps; ++swap)
      swap_cables(fresh, links[2 * swap].one, links[2 * swap + 1].one);
    for (std::size_t cut = 0; cut < cuts; ++cut) fresh.disconnect(links[10 + cut].one);
    const Checked result = compared(old, as_dumped(fresh));
    EXPECT_EQ(result["moved"].size(), 2 * swaps);
    EXPECT_EQ(result["missing"].size(), cuts);
    EXPECT_EQ(result["added"].size(), 0U);
    EXPECT_EQ(result["unchanged"], links.size() - 2 * swaps - cuts);
  }
}

TEST(Check, FindsNothingInRegularFabrics) {
  for (const Generator& generator : generators())
    EXPECT_THAT(entries_of(checked(generate(std::string(generator.name), {}))), IsEmpty())
        << generator.name;
  EXPECT_THAT(entries_of(checked(small_tree(",rails=4"))), IsEmpty());
  EXPECT_THAT(entries_of(checked(made_by("fat-tree", "adapters=2"))), IsEmpty());
}

TEST(Check, FindsALinkSlowerThanItsLikeButNotALeafOfSplitCables) {
  Topology topology = small_tree();
  const Rates half = Rates::up_to({Width::x2, Speed::hdr});
  for (unsigned port = 1; port <= 4; ++port)
    topology.set_enabled(port_called(topology, "leaf0", port), half);
  topology.set_enabled(port_called(topology, "leaf1", 1), half);
  topology.set_enabled(port_called(topology, "leaf2", 5), Rates::up_to({Width::x4, Speed::edr}));
  EXPECT_THAT(
      entries_of(checked(topology)),
      testing::UnorderedElementsAre(testing::ContainsRegex("leaf1:1.* 2xHDR 4xHDR links like it"),
                                    testing::ContainsRegex("leaf2:5.* 4xEDR 4xHDR links like it")));
}

TEST(Check, FindsAMissingUplink) {
  Topology topology = small_tree();
  topology.disconnect(port_called(topology, "leaf2", 6));
  EXPECT_THAT(entries_of(checked(topology)), ElementsAre("uneven_uplinks leaf2 1 2 [\"spine1\"]"));
}

TEST(Check, FindsAHostWhoseRailsAreSwapped) {
  Topology topology = small_tree(",rails=2");
  swap_cables(topology, port_called(topology, "host1/mlx5_0", 1),
              port_called(topology, "host1/mlx5_1", 1));
  EXPECT_THAT(entries_of(checked(topology)),
              ElementsAre("wrong_rail host1/mlx5_1:1 leaf0:2 mlx5_1 mlx5_0",
                          "wrong_rail host1:1 leaf1:2 mlx5_0 mlx5_1"));
}

TEST(Check, ComparesFirmwareWithinOneKindOfBoard) {
  const std::string text = fixture("narrow.db_csv");
  EXPECT_THAT(
      entries_of(checked(load(text))),
      ElementsAre("slow_links hazel:1 ivy:1 1xQDR 4xQDR its ports enable that",
                  "mixed_firmware ConnectX-5 MT_0000000008 16.28.0512 16.35.3006 [\"ivy\"]"));
  const std::string other_board =
      replaced(text, "8,0x00000010,0x0000001c", "9,0x00000010,0x0000001c");
  EXPECT_THAT(checked(load(other_board))["mixed_firmware"], IsEmpty());
}

TEST(Labels, AreShortWhereThatIsUniqueAndAlwaysFindTheirNode) {
  const std::vector<std::pair<std::string, std::string>> switches{
      {"MF0;leaf7:MQM9700/U1", "leaf7"},
      {"MF0;core:MCS8500/L03/U2", "core/L03/U2"},
      {"MF0;core:MCS8500/S01/U1", "core/S01/U1"},
      {"MF0;xdr:Q3400/U1", "xdr/U1"},
      {"MF0;xdr:Q3400/U2", "xdr/U2"},
      {"MF0;gpu:MQM8700/U1", "gpu/U1"},
      {"MF0;twin:MQM8700/U1", "s6"},
      {"MF0;twin:MQM8700/U1", "s7"}};
  std::string text;
  for (std::size_t index = 0; index < switches.size(); ++index)
    text += "Switch 2 \"s" + std::to_string(index) + "\" # \"" + switches[index].first + "\"\n";
  const Topology topology =
      load(text + "Hca 1 \"a\" # \"gpu mlx5_0\"\nHca 1 \"b\" # \"gpu mlx5_1\"\n");
  const Hosts hosts(topology);
  for (const NodeId id : topology.nodes()) {
    if (raw(id) < switches.size()) {
      EXPECT_EQ(hosts.label_of(id), switches[raw(id)].second);
    }
    EXPECT_EQ(hosts.find_node(hosts.label_of(id)), id);
    EXPECT_EQ(hosts.find_node(hosts.name_of(id)), id);
  }
  EXPECT_EQ(hosts.find_node("LEAF7"), NodeId{0});
  EXPECT_EQ(hosts[hosts.find("gpu/mlx5_1")].name, "gpu");
  EXPECT_THAT(error_of([&] { return hosts.find_node("core"); }),
              HasSubstr("such as core/L03/U2 or core/S01/U1"));
}

TEST(Slurm, GivesEachSwitchALineAndJobsACommonTop) {
  const auto lines = [](const Topology& topology) {
    const std::string text = write_slurm(topology);
    return text.substr(text.find('\n') + 1);
  };
  Topology tree = made_by("fat-tree", "leaves=2,spines=1,hosts_per_leaf=12,switch_ports=16");
  Node login = make_node(NodeType::adapter, "login mlx5_0", 1, {});
  const NodeId added = tree.add_with_default_guids(std::move(login));
  tree.connect({added, PortNumber{1}}, port_called(tree, "spine0", 9));
  EXPECT_EQ(
      lines(tree),
      "SwitchName=leaf0 Nodes=host[0-11]\nSwitchName=leaf1 Nodes=host[12-23]\n"
      "SwitchName=spine0-hosts Nodes=login\nSwitchName=spine0 Switches=leaf[0-1],spine0-hosts\n");
  EXPECT_THAT(lines(made_by("ring", "switches=3")),
              HasSubstr("SwitchName=fabric Switches=switch[0-2]\n"));
}

}  // namespace
}  // namespace ibtwin::topology
