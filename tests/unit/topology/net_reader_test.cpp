#include "loading.hpp"

namespace ibtwin::topology {
namespace {

/// The rate of a cable whose ends have these options.
std::string rate_between(const std::string& one, const std::string& other,
                         const std::string& settings = "") {
  const Topology topology =
      load(settings + "Hca 1 \"a\"\n[1] \"b\" " + one + "\nHca 1 \"b\"\n[1] \"a\" " + other + "\n");
  return name(topology.rate(topology.links().at(0)));
}

TEST(NetFile, GuidsCountAsIbsimsDo) {
  const Topology topology = load(R"(
Hca 2 "a"
Ca 1 "b"
Switch 8 "s"
Switch 8 "t"
Rt 1 "r"
switchguids=0x500(501)
Switch 1 "u"
Switch 1 "v"
switchguid+0x10
Switch 1 "w"
hcaguids=4096
Hca 1 "c"
)");
  std::vector<std::uint64_t> guids;
  for (const NodeId id : topology.nodes()) guids.push_back(raw(topology.node(id).guid));
  EXPECT_THAT(guids, ElementsAre(0x100000, 0x100003, 0x200000, 0x200001, 0x300000, 0x500, 0x501,
                                 0x510, 4096));
  EXPECT_EQ(topology.port(end_of(topology, "a", 2)).guid, Guid{0x100002});
  EXPECT_EQ(topology.port(end_of(topology, "u", 0)).guid, Guid{0x501});
  EXPECT_EQ(topology.port(end_of(topology, "w", 0)).guid, Guid{0x510});
}

TEST(NetFile, VendorAndSystemImageLastOneNodeAndTheDeviceIdLonger) {
  const Topology topology =
      load("vendid=0x2c9\ndevid=0x1017\nsysimgguid=0x77\nHca 1 \"a\"\nHca 1 \"b\"\n");
  const Node& first = topology.node(NodeId{0});
  const Node& second = topology.node(NodeId{1});
  EXPECT_EQ(std::tuple(first.vendor_id, first.device_id, first.system_image_guid),
            std::tuple(0x2c9U, 0x1017, Guid{0x77}));
  EXPECT_EQ(std::tuple(second.vendor_id, second.device_id, second.system_image_guid),
            std::tuple(0U, 0x1017, second.guid));
}

TEST(NetFile, DescriptionsAreQuotedOrRunUpToTheDetails) {
  const Topology topology = load(R"(
Switch 1 "a"
Switch 1 "b" # rack 4 left enhanced port 0 lid 8 lmc 2
Switch 1 "c" # "say "lid 9" # here" base port 0 lid 3 lmc 0
Switch 1 "d" # ""
)");
  std::vector<std::string> descriptions;
  for (const NodeId id : topology.nodes()) descriptions.push_back(topology.node(id).description);
  EXPECT_THAT(descriptions, ElementsAre("a", "rack 4 left", "say \"lid 9\" # here", ""));
  EXPECT_TRUE(topology.node(NodeId{1}).enhanced_port0);
  EXPECT_EQ(topology.port(end_of(topology, "b", 0)).lmc, 2U);
  EXPECT_FALSE(topology.node(NodeId{2}).enhanced_port0);
  EXPECT_EQ(topology.port(end_of(topology, "c", 0)).lid, Lid{3});
}

TEST(NetFile, ALongDescriptionIsCutBetweenCharactersWithAWarning) {
  Loader loader;
  const Topology topology = loader("Hca 1 \"a\" # \"" + std::string(63, 'x') + "\xc3\xa9\"\n");
  EXPECT_EQ(topology.node(NodeId{0}).description, std::string(63, 'x'));
  EXPECT_THAT(loader.warnings, ElementsAre("f:1: cut 1 description to NodeDescription's 64 bytes"));
}

TEST(NetFile, ALinkRunsAtTheBestRateOfBothEnds) {
  EXPECT_EQ(rate_between("", ""), "4xSDR");
  EXPECT_EQ(rate_between("w=11 s=7", "w=9 s=3"), "12xDDR");
  EXPECT_EQ(rate_between("s=0 e=6", "# s=4 e=2"), "4xEDR");
  EXPECT_EQ(rate_between("w=1 # lid 4 4xHDR", "4xFDR10"), "4xFDR10");
  EXPECT_EQ(rate_between("", "w=17", "width=16\nspeed=4\nextspeed=8\n"), "2xNDR");
}

TEST(NetFile, ARateThatIbnetdiscoverDidNotKnowIsSdrWithAWarning) {
  Loader loader;
  const Topology topology = loader(replaced(fixture("lab.ibnetdiscover"), "4xFDR10", "4x???"));
  EXPECT_EQ(topology.port(end_of(topology, "H-0000000000100002", 1)).enabled.best(), Rate{});
  EXPECT_THAT(loader.warnings, ElementsAre(HasSubstr("no known rate for 2 ports; assumed 4xSDR")));
}

TEST(NetFile, PortsTakeGuidsLidsAndLanesFromADump) {
  const Topology topology = load(R"(
Switch 4 "s"
[1](1/1/1) "a"[1](aa) # "a" lid 5 4xQDR s=4 w=2 v=3
[2][ext 7] "a"[2](bb) # "a" lid 9 4xQDR
Ca 2 "a"
[1](1)(cc) "s"[1] # lid 4 lmc 2 "lid 77" lid 1 4xQDR
[2] "s"[2] # "s" lid 1 4xQDR
)");
  const Port& first = topology.port(end_of(topology, "a", 1));
  const Port& second = topology.port(end_of(topology, "a", 2));
  EXPECT_EQ(std::tuple(first.guid, first.lid, first.lmc), std::tuple(Guid{0xcc}, Lid{4}, 2U));
  EXPECT_EQ(std::tuple(second.guid, second.lid), std::tuple(Guid{0xbb}, Lid::none));
  EXPECT_THAT(topology.presets().ports,
              ElementsAre(PortPreset{end_of(topology, "s", 1), {{"VLCap", 3}}}));
}

TEST(NetFile, ModulesIncludesAndAliasesMakeReusableChassis) {
  const Topology topology = load(fixture("chassis-pair.net"));
  EXPECT_EQ(topology.node_count(), 6U);
  EXPECT_EQ(topology.links().size(), 5U);
  EXPECT_EQ(topology.peer(end_of(topology, "west#line", 4)), end_of(topology, "west#spine", 1));
  EXPECT_EQ(topology.peer(end_of(topology, "west#bridge", 1)), end_of(topology, "west#line", 2));
  EXPECT_EQ(topology.peer(end_of(topology, "west#bridge", 2)), end_of(topology, "east#line", 2));
  EXPECT_EQ(topology.peer(end_of(topology, "east#line", 1)), end_of(topology, "node", 1));
  EXPECT_EQ(topology.presets().aliases.at("west@front1"), end_of(topology, "west#line", 1));
  EXPECT_THAT(topology.presets().commands, ElementsAre(Command{"f:19", "Baselid \"node\"[1] 7"}));
  EXPECT_TRUE(topology.port(end_of(topology, "node", 2)).is_ethernet);
  EXPECT_EQ(topology.node(id_of(topology, "node")).smi_device, "smi0");
}

TEST(NetFile, ALastCommandIsKeptWhateverItsWords) {
  EXPECT_THAT(load("Do not log in here\nHca 1 \"a\"\ndo Unlink a port one\n").presets().commands,
              ElementsAre(Command{"f:3", "Unlink a port one"}));
}

TEST(NetFile, AFullIdReachesIntoAnotherModule) {
  const Topology topology =
      load("module=\"m\"\nHca 1 \"a\"\n[1] \"n#a\"\nmodule=\"n\"\nHca 1 \"a\"\n[1] \"m#a\"\n");
  EXPECT_EQ(topology.peer(end_of(topology, "m#a", 1)), end_of(topology, "n#a", 1));
}

TEST(NetFile, ErrorsInIncludedFilesNameThem) {
  Loader loader{.files = {{"bad", "\nHca 0 \"x\"\n"},
                          {"a", "Hca 1 \"a\"\n"},
                          {"self", "\n\ninclude \"self\""}}};
  const auto error = [&](const std::string& text) { return error_of([&] { loader(text); }); };
  EXPECT_THAT(error("include \"bad\"\n"), StartsWith("bad:2: the port count"));
  EXPECT_EQ(error("include \"a\"\nHca 1 \"a\"\n"), "f:2: \"a\" is already defined (a:1)");
  EXPECT_EQ(error("\ninclude \"absent\""), "f:2: absent: no such fixture");
  EXPECT_EQ(error("include \"self\"\n"),
            "self:3: includes nest more than 32 deep; does 'self' include itself?");
}

TEST(NetFile, IncludesThatMultiplyAreStopped) {
  Loader loader{.files = {{"30", ""}}};
  for (int level = 0; level < 30; ++level) {
    const std::string line = "include \"" + std::to_string(level + 1) + "\"\n";
    loader.files[std::to_string(level)] = line + line;
  }
  EXPECT_THAT(error_of([&] { loader("include \"0\"\n"); }),
              HasSubstr(": more than 100000 includes"));
}

TEST(NetFile, TooManyPortsAreRefusedWhereTheyPassTheLimit) {
  std::string text;
  for (int node = 0; node < 16'000; ++node) text += "Switch 254 \"" + std::to_string(node) + "\"\n";
  EXPECT_EQ(refusal(text), "f:5906: more than 1500000 ports");
}

TEST(NetFile, EveryMistakeIsRefusedWithItsLine) {
  const std::string pair = "Hca 2 \"a\"\n[1] \"s\"[1]\nSwitch 4 \"s\"\n[1] \"a\"[1]\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "f:1: no nodes"},
      {"Swich 8 \"s\"\n" + pair, "f:1: expected Switch, Ca"},
      {pair + "Hac 1 \"b\"\n", "f:5: expected Switch, Ca"},
      {pair + "vendi=0x2c9\n", "f:5: expected Switch, Ca"},
      {pair + "inclde \"more\"\n", "f:5: expected Switch, Ca"},
      {pair + "2] \"a\"[2]\n", "f:5: expected Switch, Ca"},
      {pair + "some words\nHca 1 \"b\"\n", "f:5: expected Switch, Ca"},
      {pair + "Hca 1 b\n", "f:5: expected the node's id in double quotes"},
      {pair + "Hca \"b\"\n", "f:5: expected the port count"},
      {pair + "Hca 1 \"b\n", "f:5: no closing \""},
      {pair + "Hca 1 \"\"\n", "f:5: a node's id is empty"},
      {pair + "Hca 4000000000 \"b\"\n",
       "f:5: the port count must be from 1 to 254, not '4000000000'"},
      {pair + "Hca 1 \"a\"\n", "f:5: \"a\" is already defined (line 1)"},
      {pair + "caguid=0x100000\nHca 1 \"b\"\n", "f:6: \"b\" has the same GUID as \"a\""},
      {pair + "caguid=0\nHca 1 \"b\"\n", "f:6: \"b\" has the invalid GUID 0"},
      {pair + "caguid=0x10 0x20\n", "f:5: expected the end of the line"},
      {pair + "devid=0x10000\n", "f:5: devid must be from 0 to 65535"},
      {pair + "ethernet=3\nHca 2 \"b\"\n", "f:6: ethernet=3, but the ports of \"b\" are 1 to 2"},
      {pair + "smidevice=\"a b\"\nHca 2 \"b\"\n", "f:6: \"a b\" cannot name a device"},
      {pair + "do\n", "f:5: expected a console command"},
      {"[1] \"s\"[1]\n" + pair, "f:1: a port line must follow"},
      {pair + "[5] \"a\"[2]\n", "f:5: \"s\" has no port 5; its ports are 1 to 4"},
      {pair + "[2] \"a\"[3]\n", "f:5: \"a\" has no port 3"},
      {pair + "[0] \"a\"[2]\n", "f:5: a port number must be from 1 to 254"},
      {pair + "[l] \"a\"[2]\n", "f:5: expected a port number"},
      {pair + "[1] \"a\"[2]\n", "f:5: \"s\" port 1 is already cabled to \"a\" (line 4)"},
      {pair + "[2] \"a\"[1]\n", "f:5: \"a\" port 1 is cabled to \"s\" port 1 instead (line 2)"},
      {pair + "[2] \"a\"[2]\n", "f:5: \"a\" (line 1) lists no cable on port 2"},
      {pair + "[2] \"A\"[2]\n", "f:5: the peer \"A\" is not defined (the nearest ids are \"a\""},
      {pair + "[2](xyz) \"a\"[2]\n", "f:5: 'xyz' is not a GUID"},
      {pair + "[2] \"a\"[2] fast\n", "f:5: expected w=, s=, e="},
      {pair + "[2] \"a\"[2] w=32\n", "f:5: the mask of widths must be from 1 to 31"},
      {pair + "[2] \"a\"[2] # lid 1 4xZDR\n", "f:5: unknown rate '4xZDR'"},
      {pair + "[2] \"a\"[2] # lid 49152 lmc 0\n", "f:5: LID 49152 is no unicast LID"},
      {pair + "@[2] \"x\"\n@[3] \"x\"\n", "f:6: the alias \"@x\" is already defined"},
      {pair + "@[1] \"x\"\nHca 1 \"b\"\n[1] \"@x\"\n",
       "f:7: \"s\" port 1 is already cabled to \"a\" port 1 (line 4)"},
      {replaced(pair, "\"a\"[1]", "\"a\"[1] w=1"),
       "f:2: \"a\" port 1 and \"s\" port 1 enable no common"},
      {"ethernet=1\n" + pair, "f:3: \"a\" port 1 is an Ethernet port"},
      {fixture("lab.fts"), "f:1: these are forwarding tables; give them with --tables"},
  };
  for (const auto& [text, expected] : cases)
    EXPECT_THAT(refusal(text), StartsWith(expected)) << text;
}

TEST(NetFile, AnIncompleteDumpSaysWhatIsMissingAndLoadsInPart) {
  const std::string whole = fixture("lab.ibnetdiscover");
  const std::string switches = whole.substr(0, whole.find("caguid="));
  EXPECT_THAT(refusal(switches),
              HasSubstr("the peer \"H-0000000000100002\" is not defined, nor 2 others "
                        "(\"R-0000000000300000\", \"H-0000000000100000\"), so the file is "
                        "incomplete; --partial"));
  Loader loader{.partial = true};
  const Topology topology = loader(switches);
  EXPECT_EQ(topology.node_count(), 2U);
  EXPECT_EQ(topology.links().size(), 1U);
  EXPECT_THAT(loader.warnings, ElementsAre(HasSubstr("left out 4 cables")));
}

}  // namespace
}  // namespace ibtwin::topology
