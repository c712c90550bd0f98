#include "sim/topology/formats/writers.hpp"

#include <random>

#include "loading.hpp"
#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/net/dump_writer.hpp"
#include "sim/topology/formats/text/encoding.hpp"

namespace ibtwin::topology {
namespace {

/// Any topology that a net file can describe, with names chosen to confuse a reader.
class RandomFabric {
 public:
  explicit RandomFabric(std::uint64_t seed) : random_(seed) {
    for (unsigned count = 1 + below(12); count > 0; --count) add_node();
    for (unsigned tries = below(60); tries > 0; --tries) add_cable();
    if (below(2) == 0) topology.set_origin(any_node());
    if (below(2) == 0) topology.presets().commands.push_back({"f:1", "Unlink \"n0\"[1]"});
  }

  Topology topology;

 private:
  unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }
  NodeId any_node() { return NodeId{below(topology.node_count())}; }

  std::string description() {
    constexpr std::array parts{" ",
                               "\"",
                               "#",
                               "lid 7",
                               "w=1",
                               "4xDDR",
                               "[3]",
                               "é",
                               "\\",
                               "enhanced",
                               "==(",
                               "me@x $ ",
                               "a",
                               "ibwarn: [1] x: y",
                               "src/query_smp.c:1; ",
                               "\xc2\xa0",
                               "\x7f",
                               "{",
                               "'"};
    std::string text;
    for (unsigned count = below(6); count > 0; --count) text += parts[below(parts.size())];
    return std::string(fit_description(text));
  }

  void add_node() {
    Node node{.type = static_cast<NodeType>(1 + below(3)),
              .id = "n" + std::to_string(topology.node_count()),
              .description = description(),
              .guid = Guid{random_() | 1U},
              .system_image_guid = Guid{random_()},
              .vendor_id = below(1U << 24U),
              .device_id = static_cast<std::uint16_t>(random_()),
              .ports = std::vector<Port>(below(8) == 0 ? 255 : 2 + below(6))};
    number_ports(node);
    if (node.is_switch()) {
      node.enhanced_port0 = below(2) == 0;
      node.ports[0] = {
          .guid = Guid{random_() | 1U}, .lid = static_cast<Lid>(below(0xc000)), .lmc = below(8)};
    } else if (node.type == NodeType::adapter) {
      node.ports.back().is_ethernet = below(4) == 0;
      if (below(4) == 0) node.smi_device = "smi" + std::to_string(below(9));
    }
    topology.add(std::move(node));
  }

  Rates rates() {
    if (below(2) == 0)
      return Rates::up_to({static_cast<Width>(below(5)), static_cast<Speed>(below(9))});
    return {wire::decode_widths(1 + below(31)),
            wire::decode_speeds({.base = 1 + below(7), .extended = below(16)})};
  }

  void add_cable() {
    const auto any_end = [&] {
      const NodeId node = any_node();
      return End{node, port_number(1 + below(topology.node(node).port_count()))};
    };
    const std::array ends{any_end(), any_end()};
    const std::array offered{rates(), rates()};
    const auto is_free = [&](End end) {
      return !topology.peer(end) && !topology.port(end).is_ethernet;
    };
    if (ends[0] == ends[1] || !std::ranges::all_of(ends, is_free) ||
        !negotiate(offered[0], offered[1]))
      return;
    for (const std::size_t side : {0U, 1U}) {
      topology.set_enabled(ends[side], offered[side]);
      if (topology.node(ends[side].node).is_switch()) continue;
      topology.set_address(ends[side], static_cast<Lid>(below(0xc000)), below(8));
    }
    topology.connect(ends[0], ends[1]);
  }

  std::mt19937_64 random_;
};

void expect_same_cables(const Topology& found, const Topology& expected) {
  ASSERT_EQ(found.node_count(), expected.node_count());
  EXPECT_EQ(found.origin(), expected.origin());
  EXPECT_EQ(found.links().size(), expected.links().size());
  for (const Link& link : expected.links()) {
    EXPECT_EQ(found.peer(link.one), link.other);
    EXPECT_EQ(found.rate(link), expected.rate(link));
  }
}

constexpr std::uint64_t round_trip_seeds = 300;

TEST(WriteThenRead, JsonAndNetFilesGiveEveryFieldBack) {
  std::size_t links = 0;
  for (std::uint64_t seed = 0; seed < round_trip_seeds; ++seed) {
    SCOPED_TRACE(seed);
    const Topology made = RandomFabric(seed).topology;
    links += made.links().size();
    for (const std::string& text : {to_json(made), write_net_file(made)}) {
      const Topology read = load(text);
      expect_same_cables(read, made);
      for (const NodeId id : made.nodes()) ASSERT_EQ(read.node(id), made.node(id)) << text;
      ASSERT_EQ(read.presets().commands.size(), made.presets().commands.size());
    }
  }
  EXPECT_GT(links, 3 * round_trip_seeds);
}

TEST(WriteThenRead, ADumpGivesAllBackButIdsAndUnusedRates) {
  for (std::uint64_t seed = 0; seed < round_trip_seeds; ++seed) {
    SCOPED_TRACE(seed);
    const Topology made = RandomFabric(seed).topology;
    const Topology read = load(write_dump(made));
    expect_same_cables(read, made);
    for (const NodeId id : made.nodes()) {
      Node node = read.node(id);
      node.id = made.node(id).id;
      for (std::size_t port = 0; port < node.ports.size(); ++port) {
        node.ports[port].enabled = made.node(id).ports.at(port).enabled;
      }
      ASSERT_EQ(node, made.node(id));
    }
  }
}

TEST(WriteThenRead, JsonKeepsThePresets) {
  const Topology chassis = load(fixture("chassis-pair.net"));
  EXPECT_EQ(load(to_json(chassis)).presets(), chassis.presets());
  const Topology lab = load(fixture("lab-v1.json"));
  EXPECT_EQ(load(to_json(lab)).presets(), lab.presets());
}

TEST(NetWriter, MakesIdsThatIbsimAllowsAndSaysWhatThatCosts) {
  const Topology topology =
      load("Hca 1 \"m_a\"\nmodule=\"m\"\nHca 1 \"a\"\nHca 1 \"b\"\ndo Clear \"m#a\"\n");
  const Topology read = load(write_net_file(topology));
  EXPECT_EQ(read.node(NodeId{1}).id, "node1.0");
  EXPECT_EQ(read.node(NodeId{2}).id, "m_b");
  EXPECT_EQ(read.node(NodeId{2}).description, "m#b");
  EXPECT_THAT(read.presets().commands, IsEmpty());
  EXPECT_EQ(writers()[1].left_out(topology), "what only --to json can hold: do commands");
}

TEST(NetWriter, ShortensAnIdThatIsNoUtf8WithoutEmptyingIt) {
  Topology topology;
  topology.add_with_default_guids(make_node(NodeType::adapter, std::string(99, '\x91'), 1, {}));
  EXPECT_EQ(load(write_net_file(topology)).node_count(), 1U);
}

TEST(DotWriter, QuotesNamesAndLabelsPorts) {
  EXPECT_EQ(
      write_dot(load("Hca 1 \"a\" # \"say \"x\\\"\n[1] \"s\"[2]\nSwitch 2 \"s\"\n[2] \"a\"\n")),
      R"(graph fabric {
  "a" [label="say \"x\\", shape=ellipse];
  "s" [label="s", shape=box];
  "a" -- "s" [taillabel=1, headlabel=2, tooltip="4xSDR"];
}
)");
}

}  // namespace
}  // namespace ibtwin::topology
