// Cabling plans, port labels, and what files say about slow links and firmware.
#include "loading.hpp"
#include "sim/topology/device_model.hpp"
#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/port_labels.hpp"
#include "sim/topology/formats/writers.hpp"
#include "sim/topology/hosts.hpp"

namespace ibtwin::topology {
namespace {

using testing::UnorderedElementsAre;

std::vector<std::string> planned_cables(const Topology& topology) {
  std::vector<std::string> cables;
  for (const Link& link : topology.links()) {
    const auto end = [&](End one) {
      return topology.node(one.node).description + ":" + std::to_string(raw(one.port));
    };
    cables.push_back(end(link.one) + " " + end(link.other) + " " + name(topology.rate(link)));
  }
  return cables;
}

TEST(PortLabels, StandForTheNumbersThatIbdiagnetListsBesideThem) {
  const auto number = [](const char* label) {
    return +raw(port_of_label(label).value_or(PortNumber{0}));
  };
  EXPECT_EQ(number("1/1/1"), 1);
  EXPECT_EQ(number("1/27/2"), 54);
  EXPECT_EQ(number("1/32/1"), 63);
  EXPECT_EQ(number("1/2/1/2"), 6);
  EXPECT_EQ(number("7/2"), 14);
  EXPECT_EQ(number("65"), 65);
  EXPECT_EQ(number("B184D0F0/0/0/1"), 1);
  for (const char* unknown :
       {"", "N/A", "FNM1", "0", "255", "1/2/3", "2/1/1", "1/", "1/200/1", "1/2/2001"})
    EXPECT_EQ(number(unknown), 0) << unknown;
}

TEST(PortLabels, AreReadInIbdiagnetsLinkInfo) {
  const std::string plain = fixture("lab.iblinkinfo");
  std::string labelled = replaced(plain, "3    4[", "3    FNM1[");
  labelled = replaced(labelled, "3    2[", "3    1/1/2[");
  labelled = replaced(labelled, "5    2[", "5    B23D0F0/1/2[");
  EXPECT_EQ(to_json(load(labelled)), to_json(load(plain)));
}

TEST(NetDump, RefusesAFileThatLacksASwitch) {
  const std::string whole = fixture("lab.net_dump");
  EXPECT_THAT(refusal(whole.substr(0, whole.find("\n\"right"))),
              StartsWith("f:8: the peer \"right, # 2 (0x0000000000200001)\" is not defined"));
}

TEST(Ndt, KnowsEachWayToNameAnEnd) {
  Loader loader;
  const Topology plan = loader(fixture("plan.ndt"));
  EXPECT_THAT(planned_cables(plan),
              ElementsAre("ginkgo ibp5s0:1 row1-sw:1 4xHDR", "holly mlx5_1:1 ROW2-SW:3 4xEDR",
                          "ivy HCA-1:2 ROW2-SW:4 2xHDR", "row1-sw:30 core/L02/U1:7 4xHDR",
                          "ROW2-SW:30 core/L02/U1:8 4xHDR"));
  EXPECT_EQ(plan.node(id_of(plan, "ivy HCA-1")).type, NodeType::adapter);
  EXPECT_THAT(loader.warnings,
              ElementsAre(StartsWith("f:5: a plan does not describe a director's")));
}

TEST(Ndt, LoadsAsASpreadsheetSavesIt) {
  const std::string text = fixture("plan.ndt");
  const std::string wanted = to_json(load(text));
  for (const std::string& saved : {
           replaced(replaced(text, ",", ";"), "\n", "\r\n"),
           "\t" + replaced(replaced(text, ",", "\t"), "\n", "\n\t"),
           "Hall 2,,,,,\n,,,,,\n" +
               replaced(text, "#StartDevice,StartPort", "#Fields:Start Device,start_port"),
           replaced(replaced(text, ",100000", ",\"100,000\""), ",200000", ",2.00E+05"),
           replaced(text, "200G\n", "200G,\"laid, then\n\"\"checked\"\"\"\n"),
           text + "row1-sw,mgmt0,tor,Eth1/4,Mgmt,1000\n",
           text + "EndDevice,EndPort,StartDevice,StartPort\nginkgo,ginkgo ibp5s0,row1-sw,Port 1\n",
       }) {
    EXPECT_EQ(to_json(load(saved)), wanted) << saved;
  }
}

TEST(Ndt, NamesTheLineAndTheCauseOfAMistake) {
  const auto with = [](const char* from, const char* to) {
    return refusal(replaced(fixture("plan.ndt"), from, to));
  };
  EXPECT_EQ(with("StartPort,", ""), "f:1: the cabling plan has no column StartPort");
  EXPECT_THAT(with("Port 4", "Pot 4"), StartsWith("f:4: unknown port 'Pot 4'"));
  EXPECT_THAT(with("Port 4", "Port 3"), StartsWith("f:4: \"ROW2-SW\" port 3 is already cabled"));
  EXPECT_THAT(with("200G", "fast"), StartsWith("f:5: unknown Speed 'fast'"));
  EXPECT_EQ(with("Port 31,,,,", "Port 31"), "f:7: a cable's end needs a device and a port");
}

TEST(IbdmTopo, BuildsSystemsFromTheirBoards) {
  const Topology design = load(fixture("design.topo"));
  EXPECT_THAT(planned_cables(design),
              UnorderedElementsAre(
                  "top/leaf1/U1:3 top/spine/U1:1 4xDDR", "top/leaf2/U1:3 top/spine/U1:2 4xDDR",
                  "low/leaf1/U1:3 low/spine/U1:1 4xDDR", "top/leaf1/U1:1 ebony HCA-1:1 4xQDR",
                  "top/leaf2/U1:1 ebony HCA-2:1 4xSDR", "top/leaf2/U1:2 low/leaf1/U1:1 1xSDR"));
  EXPECT_EQ(design.node_count(), 7U);
  EXPECT_EQ(model_of(design.node(id_of(design, "low/spine/U1"))).name, "InfiniScale IV");
}

TEST(IbdmTopo, NamesTheLineAndTheCauseOfAMistake) {
  const auto with = [](const char* from, const char* to) {
    return refusal(replaced(fixture("design.topo"), from, to));
  };
  EXPECT_THAT(
      with("Shelf top\n", "Shelve top\n"),
      StartsWith("f:1: no .ibnl file defines the system type 'Shelve' (the nearest are \"Shelf\""));
  EXPECT_THAT(with("low L1/WIDE", "low L2/P1"), StartsWith("f:4: \"low\" has no port 'L2/P1'"));
  EXPECT_EQ(with("leaf2=R", "leaf9=R"), "f:6: CFG names 'leaf9', which is no board of low");
  EXPECT_EQ(with("=12x", "=8x"), "f:6: Shelf.ibnl defines no board 'LEAF:8x'");
  Loader loader{.files = {{"Server.ibnl", "TOPSYSTEM Server\nSUBSYSTEM Server again\n"}}};
  EXPECT_THAT(error_of([&] { loader(fixture("design.topo")); }),
              HasSubstr("does one hold itself?"));
}

std::string slow_and_enabled(const Topology& topology, const std::string& id, unsigned port) {
  const End end = end_of(topology, id, port);
  const Link link{end, topology.peer(end).value()};
  return name(topology.rate(link)) + " of " + name(topology.enabled_rate(link));
}

TEST(CouldBe, IsKeptFromLinkInfoAndInJson) {
  const Topology topology =
      load(replaced(fixture("lab.iblinkinfo"), "2[  ] \"beta HCA-1\" ( )",
                    "2[  ] \"beta HCA-1\" ( Could be 4X Could be 14.0625 Gbps)"));
  for (const Topology& each : {topology, load(to_json(topology))})
    EXPECT_EQ(slow_and_enabled(each, "S-0000000000200001", 1), "1xQDR of 4xFDR");
  EXPECT_EQ(wiring(load(write_net_file(topology))), wiring(load(fixture("lab.net"))));
  EXPECT_THAT(writers()[0].left_out(topology), HasSubstr("the rates that slow links could have"));
  EXPECT_THAT(to_json(topology), HasSubstr("\"version\": 2,"));
  EXPECT_THAT(to_json(load(fixture("lab.net"))), HasSubstr("\"version\": 1,"));
}

TEST(CouldBe, NeedsBothPortsOfADbCsvToEnableMore) {
  const std::string text = fixture("narrow.db_csv");
  const char* hazel = "H-007a110300000050";
  EXPECT_EQ(slow_and_enabled(load(text), hazel, 1), "1xQDR of 4xQDR");
  EXPECT_EQ(slow_and_enabled(load(replaced(text, ",2,0,1,3,3,", ",2,0,1,3,1,")), hazel, 1),
            "1xQDR of 1xQDR");
}

TEST(JsonVersion2, HoldsSlowCablesAndFirmware) {
  const Topology stored = load(fixture("narrow-v2.json"));
  EXPECT_EQ(to_json(stored), to_json(load(fixture("narrow.db_csv"))));
  EXPECT_EQ(slow_and_enabled(stored, "H-007a110300000050", 1), "1xQDR of 4xQDR");
  const DeviceModel& model = model_of(stored.node(NodeId{1}));
  EXPECT_EQ(name(model.firmware), "16.28.0512");
  EXPECT_EQ(model.board_id, "MT_0000000008");
}

TEST(Hostlist, JoinsRunsOfOneWidth) {
  EXPECT_EQ(hostlist({"gpu03", "gpu01", "gpu02", "gpu07", "login", "db1"}),
            "db1,gpu[01-03,07],login");
  EXPECT_EQ(hostlist({"n9", "n10", "n11"}), "n[9-11]");
  EXPECT_EQ(hostlist({"n1", "n02", "n099", "n100"}), "n[1,02,099-100]");
  EXPECT_EQ(hostlist({"r1n1", "r2n1"}), "r1n1,r2n1");
}

}  // namespace
}  // namespace ibtwin::topology
