#include "sim/wire/names.hpp"

#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include <set>

#include "sim/wire/counters.hpp"

namespace ibtwin::wire {
namespace {

TEST(Names, AttributesHaveTheNumbersOfLibibmad) {
  const std::vector<std::pair<std::string_view, unsigned>> numbers{
      {"ClassPortInfo", CLASS_PORT_INFO},
      {"PortInfoExtended", IB_ATTR_PORT_INFO_EXT},
      {"ExtendedPortInfo", IB_ATTR_MLNX_EXT_PORT_INFO},
      {"LinkRecord", IB_SA_ATTR_LINKRECORD},
      {"RandomForwardingTableRecord", IB_SA_ATTR_RFTRECORD},
      {"PortRcvErrorDetails", IB_GSI_PORT_RCV_ERROR_DETAILS},
      {"SwPortVLCongestion", IB_GSI_SW_PORT_VL_CONGESTION},
      {"PortRcvConCtrl", IB_GSI_PORT_RCV_CON_CTRL},
      {"PortSLRcvFECN", IB_GSI_PORT_SL_RCV_FECN},
      {"PortSLRcvBECN", IB_GSI_PORT_SL_RCV_BECN},
      {"PortXmitConCtrl", IB_GSI_PORT_XMIT_CON_CTRL},
      {"PortVLXmitTimeCong", IB_GSI_PORT_VL_XMIT_TIME_CONG},
      {"CongestionLog", IB_CC_ATTR_CONGESTION_LOG}};
  for (const auto& [name, number] : numbers)
    EXPECT_EQ(raw(find_attribute(name).value().attribute), number) << name;
}

TEST(Names, NoNameMeansTwoAttributes) {
  for (const auto& [value, name] : attribute_names()) {
    EXPECT_EQ(find_attribute(name), value) << name;
    const MgmtClass kind = value.mgmt_class.value_or(MgmtClass::boot);
    EXPECT_EQ(find_attribute(name_of(kind, value.attribute)), value) << name;
  }
  EXPECT_EQ(name_of(MgmtClass::directed, Attribute{0x11}), "NodeInfo");
  EXPECT_EQ(name_of(MgmtClass::boot, Attribute{0x11}), "0x0011");
}

TEST(Names, EveryCounterIsFoundByItsSavedName) {
  std::set<Counter> found;
  for (const CounterNames& each : counter_names()) {
    EXPECT_EQ(find_counter(each.saved), each.counter) << each.saved;
    found.insert(each.counter);
  }
  const unsigned singles = raw(Counter::corrected_symbols) + 1;
  const unsigned in_rows = raw(Counter::lane_corrected_symbols) + 16 - raw(Counter::sl_xmit_data);
  // A ConnectX-7's files in hw_counters, less `lifespan`.
  const unsigned of_hardware = 25;
  EXPECT_EQ(found.size(), singles + in_rows + of_hardware);
}

}  // namespace
}  // namespace ibtwin::wire
