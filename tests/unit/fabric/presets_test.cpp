#include "sim/fabric/presets.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "sim/topology/formats/readers.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::fabric {
namespace {

class PresetFabric : public testing::Test {
 protected:
  static topology::Topology lab() {
    std::ostringstream text;
    text << std::ifstream(IBTWIN_SOURCE_DIR "/tests/fixtures/lab-v1.json").rdbuf();
    return topology::read_topology({"lab", text.str()});
  }

  Port& port(NodeId node, unsigned number) {
    return fabric[fabric[node].port(port_number(number))];
  }

  std::string refusal_of(const topology::PortPreset& preset) {
    described.presets().ports.push_back(preset);
    Fabric fresh(described);
    std::string message;
    try {
      apply_presets(fresh, described);
    } catch (const Error& error) {
      message = error.what();
    }
    described.presets().ports.pop_back();
    return message;
  }

  static constexpr NodeId alpha{0};
  static constexpr NodeId left{2};
  static constexpr NodeId right{3};
  topology::Topology described = lab();
  Fabric fabric{described};
};

TEST_F(PresetFabric, SettingsWinOverTheDeviceModel) {
  using namespace wire::port_info;
  ASSERT_NE(raw(port(alpha, 1).info.get(mtu_cap)), 3);
  apply_presets(fabric, described);
  const wire::SmpData& info = port(alpha, 1).info;
  EXPECT_EQ(raw(info.get(mtu_cap)), 3);
  EXPECT_EQ(raw(info.get(vl_cap)), 2);
  EXPECT_EQ(info.get(gid_prefix), 0xfe80'0000'0000'0005);
  EXPECT_EQ(info.get(sm_lid), Lid{1});
  EXPECT_EQ(info.get(m_key), 0U);
  EXPECT_EQ(info.get(state), wire::PortState::init);
  EXPECT_EQ(port(left, 4).info.get(hoq_life), 18U);
}

TEST_F(PresetFabric, SizesOfTablesChangeForTheirNodeAlone) {
  apply_presets(fabric, described);
  EXPECT_EQ(fabric[alpha].info.get(wire::node_info::partition_cap), 16U);
  EXPECT_EQ(fabric[alpha].model->p_keys, 16U);
  EXPECT_EQ(fabric[left].switch_info.get(wire::switch_info::linear_cap), 1024U);
  EXPECT_EQ(fabric[left].model->linear_entries, 1024U);
  EXPECT_EQ(fabric[right].model->linear_entries, 49152U);
  EXPECT_NE(model_of(described.node(left)).linear_entries, 1024U);
}

TEST_F(PresetFabric, CountersAndKeysStartAsStated) {
  apply_presets(fabric, described);
  EXPECT_EQ(port(left, 2).counters[Counter::symbol_errors], 12U);
  EXPECT_EQ(port(left, 2).counters[Counter::xmit_data], 299'195'507'523U);
  EXPECT_EQ(port(left, 1).counters[Counter::symbol_errors], 0U);
  EXPECT_EQ(port(alpha, 1).tables().p_keys[2], PKey{0x123});
}

TEST_F(PresetFabric, TablesAreInUseUpToTheirLastLid) {
  apply_presets(fabric, described);
  EXPECT_EQ(fabric[right].linear_table[6], PortNumber{2});
  EXPECT_EQ(fabric[right].linear_table[7], PortNumber::none);
  EXPECT_EQ(fabric[right].switch_info.get(wire::switch_info::linear_top), Lid{6});
  EXPECT_TRUE(has_preset_tables(described));
  described.presets().tables.clear();
  EXPECT_FALSE(has_preset_tables(described));
}

TEST_F(PresetFabric, ALowerCapabilityLowersWhatIsInUse) {
  described.presets().ports = {{{left, PortNumber{1}}, {{"VLCap", 1}}}};
  apply_presets(fabric, described);
  EXPECT_EQ(raw(port(left, 1).info.get(wire::port_info::operational_vls)), 1);
}

TEST_F(PresetFabric, ImpossibleValuesAreRefusedWithTheirPort) {
  using testing::EndsWith;
  const topology::End end{alpha, PortNumber{1}};
  EXPECT_EQ(refusal_of({end, {{"MTUCap", 6}}}),
            "\"H-0000000000100000\" port 1: MTUCap cannot be 6");
  EXPECT_THAT(refusal_of({end, {{"HOQLife", 32}}}), EndsWith("HOQLife cannot be 32"));
  EXPECT_THAT(refusal_of({end, {{"Colour", 1}}}), EndsWith("there is no setting Colour"));
  EXPECT_THAT(refusal_of({end, {}, {{"Smiles", 1}}}), EndsWith("there is no counter Smiles"));
  EXPECT_THAT(refusal_of({end, {}, {}, std::vector<PKey>(17)}),
              EndsWith("17 P_Keys do not fit its table of 16"));
  EXPECT_THAT(refusal_of({{left, PortNumber::management}, {{"LinearFDBCap", 6}}}),
              EndsWith("LID 6 does not fit its table of 6"));
}

}  // namespace
}  // namespace ibtwin::fabric
