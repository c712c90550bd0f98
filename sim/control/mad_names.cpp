#include "sim/control/mad_names.hpp"

namespace ibtwin::control {

wire::MgmtClass class_of(const Arguments& arguments) {
  static const Arguments::Choices classes{{"subnet", 0x01},     {"directed", 0x81},
                                          {"sa", 0x03},         {"performance", 0x04},
                                          {"congestion", 0x21}, {"vendor", 0x0a}};
  return static_cast<wire::MgmtClass>(arguments.choice("class", classes, UINT8_MAX));
}

wire::Method method_of(const Arguments& arguments) {
  static const Arguments::Choices methods{
      {"Get", 0x01},     {"Set", 0x02},         {"Send", 0x03},     {"Trap", 0x05},
      {"Report", 0x06},  {"TrapRepress", 0x07}, {"GetTable", 0x12}, {"Delete", 0x15},
      {"GetResp", 0x81}, {"GetTableResp", 0x92}};
  return static_cast<wire::Method>(arguments.choice("method", methods, UINT8_MAX));
}

NamedAttribute attribute_of(const Arguments& arguments) {
  // The class stands above the attribute's sixteen bits.
  static const Arguments::Choices attributes{{"ClassPortInfo", 0x0001},
                                             {"Notice", 0x0002},
                                             {"NodeDescription", 0x01'0010},
                                             {"NodeInfo", 0x01'0011},
                                             {"SwitchInfo", 0x01'0012},
                                             {"GUIDInfo", 0x01'0014},
                                             {"PortInfo", 0x01'0015},
                                             {"P_KeyTable", 0x01'0016},
                                             {"SLtoVLMappingTable", 0x01'0017},
                                             {"VLArbitrationTable", 0x01'0018},
                                             {"LinearForwardingTable", 0x01'0019},
                                             {"MulticastForwardingTable", 0x01'001b},
                                             {"SMInfo", 0x01'0020},
                                             {"NodeRecord", 0x03'0011},
                                             {"PortInfoRecord", 0x03'0012},
                                             {"PathRecord", 0x03'0035},
                                             {"MCMemberRecord", 0x03'0038},
                                             {"PortCounters", 0x04'0012},
                                             {"PortCountersExtended", 0x04'001d}};
  const std::uint64_t chosen = arguments.choice("attribute", attributes, UINT16_MAX);
  NamedAttribute named{.attribute = static_cast<wire::Attribute>(chosen & UINT16_MAX)};
  if (chosen > UINT16_MAX) named.mgmt_class = static_cast<wire::MgmtClass>(chosen >> 16U);
  return named;
}

}  // namespace ibtwin::control
