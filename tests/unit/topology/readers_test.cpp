// The formats besides the net file. All lab.* fixtures describe one fabric.
#include "loading.hpp"
#include "sim/topology/formats/json/json_format.hpp"

namespace ibtwin::topology {
namespace {

constexpr std::array lab_files{"lab.net",        "lab.ibnetdiscover", "lab.ports",
                               "lab.iblinkinfo", "lab.iblinkinfo-l",  "lab.lst",
                               "lab.net_dump",   "lab.db_csv",        "lab-v1.json"};

std::string lab_with(const std::string& name, const std::string& from, const std::string& to) {
  return replaced(fixture(name), from, to);
}

std::string before_each_line(const std::string& text, const std::string& prefix) {
  return prefix + replaced(text, "\n", "\n" + prefix);
}

std::string as_utf16(const std::string& ascii, bool big_endian) {
  std::string wide = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char letter : ascii)
    wide += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return wide;
}

class LabFile : public testing::TestWithParam<const char*> {
 protected:
  const std::string text = fixture(GetParam());

  void expect_same(const std::string& variant, const char* what) const {
    Loader loader;
    std::string json;
    EXPECT_EQ(error_of([&] { json = to_json(loader(variant)); }), "no error") << what;
    EXPECT_EQ(json, to_json(load(text))) << what;
    EXPECT_THAT(loader.warnings, IsEmpty()) << what;
  }
};

INSTANTIATE_TEST_SUITE_P(Formats, LabFile, testing::ValuesIn(lab_files));

/// All but JSON, whose keys have one spelling.
class LabText : public LabFile {};
INSTANTIATE_TEST_SUITE_P(Formats, LabText,
                         testing::ValuesIn(lab_files.begin(), lab_files.end() - 1));

/// Nor db_csv, which no tool prints.
class LabPrintout : public LabFile {};
INSTANTIATE_TEST_SUITE_P(Formats, LabPrintout,
                         testing::ValuesIn(lab_files.begin(), lab_files.end() - 2));

TEST_P(LabFile, DescribesTheSameFabricAsTheOthers) {
  const Topology topology = load(text);
  EXPECT_EQ(topology.node_count(), 5U);
  EXPECT_EQ(wiring(topology), wiring(load(fixture("lab.net"))));
  EXPECT_THAT(wiring(topology),
              testing::Contains("beta HCA-1[2] 100004 5 1xQDR right, # 2[1] 200001 4"));
}

TEST_P(LabFile, LoadsHoweverItWasSaved) {
  expect_same(replaced(text, "\n", "\r\n"), "CRLF");
  expect_same(replaced(text, "\n", "\r"), "CR");
  expect_same("\xef\xbb\xbf" + text, "BOM");
  expect_same(as_utf16(text, false), "UTF-16LE");
  expect_same(as_utf16(text, true).substr(2), "UTF-16BE without a mark");
  expect_same(as_utf16(text, true), "UTF-16BE");
  expect_same(as_utf16(text, false).substr(2), "UTF-16LE without a mark");
  expect_same(before_each_line(text, "  \t"), "indented");
  expect_same(replaced(text, "\n", "  \n\n"), "doubled lines");
  expect_same(replaced(text + "\n", "\n\n", "\n"), "no blank lines");
  expect_same(text.substr(0, text.find_last_not_of('\n') + 1), "no last line end");
  expect_same(replaced(text + "\t", "\t", ""), "stripped tabs");
  expect_same(
      "=~=~= PuTTY log 2021.06.15 =~=~=\nDo not use this switch without permission!\n"
      "Switch management console\n\x1b]0;title\a\x1b[1m[root@head ~]#\x1b[0m cat \"file\"\n" +
          text + "[1]+  Done  sleep 1\nhead [ active ] (config) # ",
      "in a terminal");
}

TEST_P(LabFile, ReadsLatin1AsTheSameLetters) {
  EXPECT_EQ(to_json(load(replaced(text, "beta", "b\xe9ta"))),
            to_json(load(replaced(text, "beta", "b\xc3\xa9ta"))));
}

TEST_P(LabFile, TakesNoDescriptionForAWarning) {
  EXPECT_THAT(wiring(load(replaced(text, "beta", "ibwarn: [1] beta"))),
              testing::Contains(StartsWith("ibwarn: [1] beta HCA-1[2] 100004")));
}

TEST_P(LabFile, TakesNoDescriptionForAPrompt) {
  EXPECT_THAT(wiring(load(replaced(text, "beta", "me@x $ beta"))),
              testing::Contains(StartsWith("me@x $ beta HCA-1[2] 100004")));
}

TEST_P(LabText, LoadsInAnotherLetterCase) {
  for (const auto change : {::toupper, ::tolower}) {
    const auto changed = [&](std::string line) {
      std::ranges::transform(line, line.begin(), change);
      return line;
    };
    std::set<std::string> expected;
    std::set<std::string> found;
    for (const std::string& end : wiring(load(text))) expected.insert(changed(end));
    for (const std::string& end : wiring(load(changed(text)))) found.insert(changed(end));
    EXPECT_EQ(found, expected);
  }
}

TEST_P(LabPrintout, LoadsWithTheToolsWarningsAnywhere) {
  expect_same(
      before_each_line(
          text, "DR path slid 0; dlid 0; 0,1 -> new Switch {0002c9} portnum 0 lid 0-0 \"\"\n"),
      "progress");
  expect_same(before_each_line(text,
                               "/build/x/libibnetdisc/query_smp.c:197; umad (DR path slid 0; dlid "
                               "0; 0,1 Attr 0x11:0) bad status 110; Connection timed out\n"),
              "a timeout");
  for (std::size_t at = text.size() * 3 / 4; at < text.size(); at += 7) {
    expect_same(std::string(text).insert(at, "ibwarn: [4711] mad_rpc: _do_madrpc failed\n"),
                "within a line");
  }
}

TEST_P(LabFile, CutShortIsRefusedOrHasLostNoCableUnnoticed) {
  const std::set<std::string> whole = wiring(load(text));
  std::size_t refused = 0;
  for (std::size_t size = text.size() * 2 / 3; size < text.size(); ++size) {
    Loader loader;
    std::set<std::string> found;
    const std::string error = error_of([&] { found = wiring(loader(text.substr(0, size))); });
    if (error != "no error") {
      EXPECT_THAT(error, StartsWith("f:"));
      ++refused;
    } else if (loader.warnings.empty()) {
      // A net file need not state rates, and OpenSM's list may end between two whole links.
      const bool may_differ = text.starts_with("# The fabric") || text.starts_with("{ ");
      EXPECT_TRUE(found == whole || may_differ) << "cut at " << size;
    }
  }
  EXPECT_GT(refused, text.size() / 5);
}

TEST(BinaryFile, IsRefusedAsNoText) {
  EXPECT_THAT(refusal(std::string("\x7f"
                                  "ELF\n\0",
                                  6)),
              StartsWith("f:1: this is not a text file (line 2"));
}

TEST(OtherFormats, EveryMistakeIsRefusedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {lab_with("lab.ports", "CA     1  1 0x0000000000100001 4x",
                "AC     1  1 0x0000000000100001 4x"),
       "f:12: expected SW, CA or RT"},
      {lab_with("lab.ports", "SW     4  3", "SW     4  300"), "f:5: a port number must be"},
      {lab_with("lab.ports", "SW     4  3", "SW     4  4"),
       "f:5: port 4 of 0x0000000000200001 is already listed (line 4)"},
      {lab_with("lab.ports", "1x QDR", "3x QDR"), "f:2: unknown rate"},
      {lab_with("lab.iblinkinfo", "Router:", "Ruoter:"), "f:1: expected Switch:, CA:, Router:"},
      {lab_with("lab.iblinkinfo", "Router: gateway:\n", ""), "f:1: a port's line must follow"},
      {lab_with("lab.iblinkinfo", "CA: alpha mlx5_0:\n", ""),
       "f:16: an adapter's port must follow a CA: line"},
      {lab_with("lab.iblinkinfo", "6    1[  ] \"gateway\"", "7    1[  ] \"gateway\""),
       "f:8: the peer \"gateway (LID 7)\" is not defined"},
      {lab_with("lab.lst", "LID:0001 PN:01", "LID:0001 PN:02"),
       "f:1: \"H-0000000000100000\" has no port 2"},
      {lab_with("lab.lst", "CA-SM Ports", "CA-SM Prots"), "f:1: expected 'Ports'"},
      {lab_with("lab.lst", "} { CA-SM Ports:01", "} { CA-SM Ports:02"),
       "f:2: \"H-0000000000100000\" has another type or port count on line 1"},
      {lab_with("lab.db_csv", "mlx5_0\",1,1", "mlx5_0\",999,1"),
       "f:5: NumPorts must be from 1 to 254, not '999'"},
      {lab_with("lab.db_csv", "mlx5_0\",1,1", "mlx5_0\",1"),
       "f:5: 9 values, but the header on line 4 has 10"},
      {lab_with("lab.db_csv", "NumPorts", "Ports"), "f:5: the section has no column NumPorts"},
      {lab_with("lab.db_csv", "END_NODES\n", ""),
       "f:11: expected the END_ line of section 'nodes'"},
      {lab_with("lab.db_csv", "START_SWITCHES", "STRAT_SWITCHES"),
       "f:33: 'END_SWITCHES' has no START_ line"},
      {lab_with("lab.db_csv", "200001,2,0x0000000000300000", "200001,1,0x0000000000300000"),
       "f:41: \"S-0000000000200001\" port 1 is already cabled"},
      {lab_with("lab.db_csv", ",2,0x0000000000300000", ",2,0x0000000000300007"),
       "f:41: the peer \"0x0000000000300007\" is not defined"},
      {lab_with("lab.db_csv", "299195507523", "2.99E+11"),
       "f:46: PortXmitDataExtended must be a whole number"},
      {lab_with("lab-v1.json", "\"version\": 1", "\"version\": 3, \"new\": 0"),
       "f:3: the file has version 3, and this ibtwin reads up to 2"},
      {"{\"nodes\": []}", "f:1: this JSON is not ours"},
      {lab_with("lab-v1.json", "\"links\"", "\"lnks\""), "f:11: unknown key 'lnks'"},
      {lab_with("lab-v1.json", "\"lid\":5", "\"lld\":5"), "f:6: nodes[1]: unknown key 'lld'"},
      {lab_with("lab-v1.json", "\"lid\":5", "\"lid\":-5"),
       "f:6: nodes[1]: \"lid\" must be a whole number"},
      {lab_with("lab-v1.json", "\"lid\":5", "\"lid\":5,,"), "f:6: not valid JSON"},
      {lab_with("lab-v1.json", "[{\"node\":\"S-0000000000200001\",\"port\":2}",
                "[{\"node\":\"x\",\"port\":2}"),
       "f:16: links[4]: there is no node \"x\""},
  };
  for (const auto& [text, expected] : cases) EXPECT_THAT(refusal(text), StartsWith(expected));
}

TEST(LinkInfo, PeersThatLookAlikeNeedTheLineMode) {
  const std::string link = "      0 1[ ] ==( 4X 2.5 Gbps Initialize/ LinkUp)==> 0 1[ ] \"x\" ( )\n";
  EXPECT_THAT(refusal("CA: x:\n0x10" + link + "CA: x:\n0x20" + link),
              HasSubstr("iblinkinfo -l tells them apart"));
}

TEST(LinkInfo, AListOfSwitchesAloneGetsItsAdapters) {
  const std::string text = fixture("lab.iblinkinfo");
  Loader loader;
  const Topology topology =
      loader(text.substr(text.find("Switch:"), text.find("CA: alpha") - text.find("Switch:")));
  EXPECT_EQ(topology.links().size(), 5U);
  EXPECT_THAT(loader.warnings,
              ElementsAre("f:2: the file lists only switches; took 4 other peers for adapters"));
}

TEST(Lst, ListsALinkOnceOrTwiceButNotBoth) {
  const std::string text = fixture("lab.lst");
  const Topology one_link = load(text.substr(0, text.find('\n')));
  EXPECT_EQ(one_link.links().size(), 1U);
  EXPECT_EQ(one_link.node(NodeId{1}).device_id, 0xcf08);
  EXPECT_THAT(refusal(text.substr(text.find('\n') + 1)), HasSubstr("both ends must list it"));
}

TEST(DbCsv, KeepsSettingsCountersAndKeys) {
  const Topology topology = load(fixture("lab.db_csv"));
  const auto preset = [&](const std::string& id, unsigned port) {
    const auto& all = topology.presets().ports;
    const auto found = std::ranges::find(all, end_of(topology, id, port), &PortPreset::port);
    return found == all.end() ? PortPreset{} : *found;
  };
  EXPECT_EQ(preset("S-0000000000200000", 2).counters,
            (NamedValues{
                {"SymbolErrorCounter", 12}, {"PortRcvErrors", 3}, {"PortXmitData", 299195507523}}));
  EXPECT_EQ(preset("S-0000000000200000", 4).settings, (NamedValues{{"MTUCap", 5},
                                                                   {"NeighborMTU", 5},
                                                                   {"VLCap", 4},
                                                                   {"OperationalVLs", 4},
                                                                   {"HOQLife", 18}}));
  EXPECT_THAT(preset("S-0000000000200000", 3).settings, IsEmpty());
  EXPECT_THAT(preset("H-0000000000100000", 1).p_keys,
              ElementsAre(PKey{0xffff}, PKey::none, PKey{0x123}));
  EXPECT_TRUE(topology.node(id_of(topology, "S-0000000000200000")).enhanced_port0);
}

TEST(DbCsv, LoadsAsASpreadsheetSavesIt) {
  const std::string text = replaced(fixture("lab.db_csv"), "right, #", "right #");
  const std::string saved =
      replaced(replaced(replaced(text, ",", ";"), "\n", ";;;\r\n"), "\"gateway\"", "gateway");
  EXPECT_EQ(to_json(load(saved)), to_json(load(text)));
}

TEST(NodeNameMap, ReplacesDescriptions) {
  Topology topology = load(fixture("lab.net"));
  read_node_name_map(topology, {"m", fixture("lab.map")});
  std::vector<std::string> descriptions;
  for (const NodeId id : topology.nodes()) descriptions.push_back(topology.node(id).description);
  EXPECT_THAT(descriptions,
              ElementsAre("node01 mlx5_1", "beta HCA-1", "leaf-1", "leaf 2", "gateway"));
}

TEST(NodeNameMap, SaysWhatIsWrongWithIt) {
  Topology topology = load(fixture("lab.net"));
  Loader loader;
  const auto error = [&](const std::string& text) {
    return error_of([&] { read_node_name_map(topology, {"m", text}, loader.options()); });
  };
  EXPECT_EQ(error("0x200000 \"new\"\n0x20000g \"b\"\n"), "m:2: '0x20000g' is not a GUID");
  EXPECT_EQ(error("0x200000\n"), "m:1: expected a name after the GUID");
  EXPECT_THAT(error("hello\n"), StartsWith("m:1: no names"));
  EXPECT_EQ(topology.node(id_of(topology, "s")).description, "MF0;left:MSB7800/U1");
  EXPECT_EQ(error("0x1 \"x\"\n"), "no error");
  EXPECT_THAT(loader.warnings, ElementsAre("m:1: none of its GUIDs is in the topology"));
}

std::vector<unsigned> exits_of(const Topology& topology, const std::string& id) {
  std::vector<unsigned> exits;
  for (const ForwardingTable& table : topology.presets().tables) {
    if (table.node != id_of(topology, id)) continue;
    for (const PortNumber exit : table.exits) exits.push_back(raw(exit));
  }
  return exits;
}

TEST(Tables, LoadFromDumpFtsAndOpenSm) {
  for (const char* name : {"lab.fts", "lab.lfts", "lab.fdbs"}) {
    Topology topology = load(fixture("lab.net"));
    read_tables(topology,
                {"t", "user@head:~$ dump_fts\r\n" + replaced(fixture(name), "\n", "\r\n")});
    EXPECT_THAT(exits_of(topology, "s"), ElementsAre(255, 1, 2, 0, 4, 4, 4)) << name;
    EXPECT_THAT(exits_of(topology, "t"), ElementsAre(255, 4, 4, 4, 0, 1, 2)) << name;
  }
}

TEST(Tables, GivePortsTheLidsAndLmcThatTheyName) {
  Topology topology = load(fixture("lab.net"));
  Loader loader;
  read_tables(topology, {"t", R"(Unicast lids [0x0-0x9] of switch Lid 1 guid 0x0000000000200000 (s):
0x0001 000
0x0008 002 : (Channel Adapter portguid 0x0000000000100003: 'beta')
0x0009 004 : (path #2 out of 2: portguid 0x0000000000100003)
0x000a 004 : (Channel Adapter portguid 0x0000000000000777: 'gone')
4 valid lids dumped
)"},
              loader.options());
  EXPECT_EQ(topology.port(end_of(topology, "s", 0)).lid, Lid{1});
  EXPECT_EQ(topology.port(end_of(topology, "a", 1)).lid, Lid::none);
  EXPECT_EQ(topology.port(end_of(topology, "b", 1)).lid, Lid{8});
  EXPECT_EQ(topology.port(end_of(topology, "b", 1)).lmc, 1U);
  EXPECT_THAT(loader.warnings,
              ElementsAre(StartsWith("t:5: the tables route to 1 port that the topology lacks"),
                          "t:1: no table for 1 of 2 switches"));
}

TEST(Tables, EveryMistakeIsRefusedWithItsLineAndChangesNothing) {
  Topology topology = load(fixture("lab.net"));
  const std::string text = fixture("lab.fts");
  const std::vector<std::pair<std::string, std::string>> cases{
      {fixture("lab.map"), "t:2: an entry must follow"},
      {"", "t:1: no tables"},
      {replaced(text, "guid 0x0000000000200001 (", "guid 0x0000000000200009 ("),
       "t:1: the topology has no switch 0x0000000000200009; --partial"},
      {replaced(text, "0x0006 002", "0x0006 009"), "t:9: \"t\" has no port 9"},
      {replaced(text, "0x0006 002", "0xc000 002"), "t:9: a LID must be from 0x0 to 0xbfff"},
      {replaced(text, "0x0006 002", "0x0005 002"),
       "t:9: LID 0x0005 belongs to port 0x0000000000100004 on line 8"},
      {replaced(text, "6 valid", "7 valid"), "t:10: the table has 6 LIDs, not 7"},
      {text.substr(0, text.rfind("0x0006 ")), "t:11: the table of line 11 is incomplete"},
      {text + text, "t:21: a second table for switch"},
  };
  for (const auto& [bad, expected] : cases) {
    EXPECT_THAT(error_of([&, &bytes = bad] {
                  read_tables(topology, {"t", bytes});
                }),
                StartsWith(expected));
  }
  EXPECT_EQ(to_json(topology), to_json(load(fixture("lab.net"))));
}

TEST(JsonVersion1, KeepsLoadingWithAllItHolds) {
  Topology expected = load(fixture("lab.db_csv"));
  read_tables(expected, {"t", fixture("lab.fts")});
  const Topology found = load(fixture("lab-v1.json"));
  EXPECT_EQ(found.presets(), expected.presets());
  for (const NodeId id : expected.nodes()) EXPECT_EQ(found.node(id), expected.node(id));
}

TEST(JsonState, IsKeptAsItsText) {
  const std::string state = R"({ "z": [1.50, "}\"]"],  "a": {"nodes": 18446744073709551615} })";
  const Topology topology =
      load(lab_with("lab-v1.json", "\"nodes\"", "\"state\": " + state + " ,\n\"nodes\""));
  EXPECT_EQ(topology.presets().state, state);
  EXPECT_EQ(from_json(to_json(topology), "again").presets().state, state);
}

}  // namespace
}  // namespace ibtwin::topology
