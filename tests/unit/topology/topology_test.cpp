#include "loading.hpp"
#include "sim/topology/hosts.hpp"
#include "sim/topology/nearest.hpp"

namespace ibtwin::topology {
namespace {

Node adapter_described(const std::string& id, const std::string& description) {
  Node node = make_node(NodeType::adapter, id, 1, Rate{});
  node.description = description;
  return node;
}

Topology adapters_described(std::initializer_list<std::string> descriptions) {
  Topology topology;
  for (const std::string& description : descriptions) {
    topology.add_with_default_guids(
        adapter_described("n" + std::to_string(topology.node_count()), description));
  }
  return topology;
}

std::vector<std::string> device_names(const Host& host) {
  std::vector<std::string> names;
  for (const Device& device : host.devices) names.push_back(device.name);
  return names;
}

TEST(Topology, DefaultGuidsAvoidThoseOfNodesAndPorts) {
  Topology topology = load("caguid=0x100001\nHca 2 \"a\"\nSwitch 2 \"s\"\n");
  const NodeId adapter = topology.add_with_default_guids(make_node(NodeType::adapter, "b", 2, {}));
  const NodeId chip = topology.add_with_default_guids(make_node(NodeType::switch_node, "t", 8, {}));
  EXPECT_EQ(topology.node(adapter).guid, Guid{0x100004});
  EXPECT_EQ(topology.node(adapter).ports[2].guid, Guid{0x100006});
  EXPECT_EQ(topology.node(chip).ports[0].guid, Guid{0x200001});
  EXPECT_EQ(topology.find(Guid{0x100006}), adapter);
}

TEST(Topology, AGuidNamesItsNodeBeforeTheFirstNodeWithSuchAPort) {
  const Topology topology = load(
      "Hca 1 \"a\"\n[1](77) \"b\"[1]\nHca 2 \"b\"\n[1](77) \"a\"[1]\n[2](88) \"c\"[1]\n"
      "caguid=0x88\nHca 1 \"c\"\n[1] \"b\"[2]\n");
  EXPECT_EQ(topology.find(Guid{0x77}), id_of(topology, "a"));
  EXPECT_EQ(topology.find(Guid{0x88}), id_of(topology, "c"));
  EXPECT_EQ(topology.find(Guid{0x99}), std::nullopt);
}

TEST(Topology, DisconnectFreesBothEndsOfOneOfTwoParallelCables) {
  Topology topology = load(
      "Switch 2 \"s\"\n[1] \"t\"[1]\n[2] \"t\"[2]\nSwitch 2 \"t\"\n[1] \"s\"[1]\n[2] \"s\"[2]\n");
  topology.disconnect(end_of(topology, "t", 2));
  ASSERT_EQ(topology.links().size(), 1U);
  EXPECT_EQ(topology.links()[0].one, end_of(topology, "s", 1));
  EXPECT_FALSE(topology.peer(end_of(topology, "s", 2)));
  EXPECT_EQ(error_of([&] { topology.disconnect(end_of(topology, "s", 2)); }),
            "\"s\" port 2 has no cable");
  EXPECT_THAT(error_of([&] { topology.disconnect(end_of(topology, "s", 9)); }),
              HasSubstr("does not exist"));
  topology.connect(end_of(topology, "s", 2), end_of(topology, "t", 2));
  EXPECT_EQ(topology.links().size(), 2U);
}

TEST(Topology, ALoopbackCableCanBeDisconnected) {
  Topology topology =
      load("Switch 4 \"s\"\n[1] \"s\"[2]\n[2] \"s\"[1]\n[3] \"s\"[4]\n[4] \"s\"[3]\n");
  topology.disconnect(end_of(topology, "s", 3));
  ASSERT_EQ(topology.links().size(), 1U);
  topology.disconnect(end_of(topology, "s", 2));
  EXPECT_THAT(topology.links(), IsEmpty());
}

TEST(Topology, ARefusedChangeChangesNothing) {
  Topology topology = load(fixture("lab.net"));
  const auto before = wiring(topology);
  const End cabled = end_of(topology, "a", 1);
  EXPECT_THAT(error_of([&] { topology.add_with_default_guids(adapter_described("a", "x")); }),
              HasSubstr("already"));
  EXPECT_THAT(error_of([&] { topology.connect(end_of(topology, "s", 3), cabled); }),
              HasSubstr("already cabled"));
  EXPECT_THAT(error_of([&] {
                topology.set_enabled(cabled, {{Width::x12}, {Speed::sdr}});
              }),
              HasSubstr("no common"));
  EXPECT_THAT(error_of([&] { topology.set_address(cabled, Lid::first_multicast, 0); }),
              HasSubstr("multicast"));
  EXPECT_THAT(error_of([&] { topology.set_description(cabled.node, std::string(65, 'x')); }),
              HasSubstr("65 bytes"));
  EXPECT_THAT(error_of([] { make_node(NodeType::adapter, "x", 255, {}); }), HasSubstr("1 to 254"));
  EXPECT_EQ(wiring(topology), before);
  EXPECT_EQ(topology.node_count(), 5U);
}

TEST(Hosts, AdaptersShareTheHostThatTheirDescriptionsName) {
  const Topology topology =
      adapters_described({"gpu mlx5_10", "gpu mlx5_2", "old HCA-2", "gpu ibp11s0f0", "bare"});
  const Hosts hosts(topology);
  ASSERT_EQ(hosts.size(), 3U);
  EXPECT_THAT(device_names(hosts[hosts.find("gpu")]),
              ElementsAre("mlx5_2", "mlx5_10", "ibp11s0f0"));
  EXPECT_THAT(device_names(hosts[hosts.find("old")]), ElementsAre("mlx5_1"));
  EXPECT_THAT(device_names(hosts[hosts.find("bare")]), ElementsAre("mlx5_0"));
}

TEST(Hosts, FactoryAndRepeatedDescriptionsNameNoHost) {
  const std::string factory = "MT4129 ConnectX7   Mellanox Technologies";
  const Topology topology =
      adapters_described({factory, factory, "localhost HCA-1", "localhost HCA-1"});
  const Hosts hosts(topology);
  ASSERT_EQ(hosts.size(), 4U);
  EXPECT_EQ(hosts[HostId{3}].name, "n3");
  EXPECT_EQ(error_of([&] { (void)hosts.find("localhost"); }),
            "2 nodes are described as \"localhost\"; name one of them, such as n2 or n3");
}

TEST(Hosts, AreFoundByNameIdDescriptionAndGuid) {
  const Topology topology = load(fixture("lab.net"));
  const Hosts hosts(topology);
  for (const char* name :
       {"beta", "b", "beta HCA-1", "0x100002", "100004", "0000:0000:0010:0003"}) {
    EXPECT_EQ(hosts.find(name), hosts.host_of(id_of(topology, "b"))) << name;
  }
  EXPECT_EQ(hosts.find("right, # 2"), hosts.host_of(id_of(topology, "t")));
  EXPECT_THAT(error_of([&] { (void)hosts.find("alfa"); }),
              StartsWith("no host \"alfa\"; the nearest names are \"alpha\""));
}

TEST(Hosts, TheDefaultIsTheOriginElseTheFirstAdapter) {
  const std::string nodes = "Switch 1 \"s\"\nHca 1 \"a\"\nHca 1 \"b\"\n";
  for (const auto& [origin, expected] : {std::pair("100002", "b"), {"200000", "s"}, {"999", "a"}}) {
    const Topology topology =
        load(std::string("# Initiated from node ") + origin + " port 1\n" + nodes);
    const Hosts hosts(topology);
    EXPECT_EQ(hosts[hosts.find("")].name, expected);
  }
}

TEST(Hosts, GrowWithoutMovingTheirDevices) {
  Topology topology = adapters_described({"gpu mlx5_5"});
  Hosts hosts(topology);
  const Device* first = &hosts[HostId{0}].devices.front();
  for (unsigned index = 10; index < 100; ++index) {
    const std::string number = std::to_string(index);
    EXPECT_EQ(hosts.add(topology.add_with_default_guids(
                  adapter_described("g" + number, "gpu mlx5_" + number))),
              HostId{0});
    EXPECT_EQ(raw(hosts.add(
                  topology.add_with_default_guids(adapter_described("h" + number, "h" + number)))),
              index - 9);
  }
  EXPECT_EQ(first, &hosts[hosts.find("gpu")].devices.front());
  EXPECT_EQ(hosts[HostId{0}].devices.back().name, "mlx5_99");
}

TEST(Hosts, RefuseASecondDeviceOfOneName) {
  Topology topology = adapters_described({"gpu mlx5_0"});
  Hosts hosts(topology);
  Node twin = adapter_described("twin", "gpu mlx5_1");
  twin.smi_device = "mlx5_0";
  const std::string expected = R"(host "gpu" has a device named "mlx5_0" already)";
  EXPECT_EQ(error_of([&] { hosts.check_addable(adapter_described("twin", "gpu mlx5_0")); }),
            expected);
  EXPECT_EQ(error_of([&] { hosts.add(topology.add_with_default_guids(twin)); }), expected);
  EXPECT_EQ(hosts[HostId{0}].devices.size(), 1U);
}

TEST(Nearest, PrefersNamesThatHoldTheTextAndThenFewEdits) {
  const std::array<std::string_view, 5> names{"leaf1", "MF0;LEAF7:MQM8700/U1", "spine7", "leaf17",
                                              "x"};
  EXPECT_EQ(nearest("leaf7", names), R"("MF0;LEAF7:MQM8700/U1", "leaf1", "leaf17")");
}

}  // namespace
}  // namespace ibtwin::topology
