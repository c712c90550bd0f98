#include "sim/wire/names.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>

namespace ibtwin::wire {
namespace {

constexpr auto classes = std::to_array<Named<MgmtClass>>({
    {MgmtClass::subnet, "subnet"},
    {MgmtClass::directed, "directed"},
    {MgmtClass::administration, "sa"},
    {MgmtClass::performance, "performance"},
    {MgmtClass::communication, "cm"},
    {MgmtClass::congestion, "congestion"},
    {MgmtClass::vendor_0a, "vendor"},
});

constexpr auto methods = std::to_array<Named<Method>>({
    {Method{0x01}, "Get"},
    {Method{0x02}, "Set"},
    {Method{0x03}, "Send"},
    {Method{0x05}, "Trap"},
    {Method{0x06}, "Report"},
    {Method{0x07}, "TrapRepress"},
    {Method{0x12}, "GetTable"},
    {Method{0x13}, "GetTraceTable"},
    {Method{0x14}, "GetMulti"},
    {Method{0x15}, "Delete"},
    {Method{0x81}, "GetResp"},
    {Method{0x86}, "ReportResp"},
    {Method{0x92}, "GetTableResp"},
    {Method{0x94}, "GetMultiResp"},
    {Method{0x95}, "DeleteResp"},
});

// It also names attributes that no agent here answers, since programs may ask for them.
constexpr auto attributes = [] {
  using enum MgmtClass;
  const auto in = [](std::optional<MgmtClass> kind, std::uint16_t id) {
    return ClassAttribute{kind, Attribute{id}};
  };
  // clang-format off
  return std::to_array<Named<ClassAttribute>>({
      {in({}, 0x01), "ClassPortInfo"}, {in({}, 0x02), "Notice"}, {in({}, 0x03), "InformInfo"},

      {in(subnet, 0x10), "NodeDescription"},          {in(subnet, 0x11), "NodeInfo"},
      {in(subnet, 0x12), "SwitchInfo"},               {in(subnet, 0x14), "GUIDInfo"},
      {in(subnet, 0x15), "PortInfo"},                 {in(subnet, 0x16), "P_KeyTable"},
      {in(subnet, 0x17), "SLtoVLMappingTable"},       {in(subnet, 0x18), "VLArbitrationTable"},
      {in(subnet, 0x19), "LinearForwardingTable"},    {in(subnet, 0x1a), "RandomForwardingTable"},
      {in(subnet, 0x1b), "MulticastForwardingTable"}, {in(subnet, 0x1c), "LinkSpeedWidthPairsTable"},
      {in(subnet, 0x1d), "VendorSpecificMadsTable"},  {in(subnet, 0x1e), "HierarchyInfo"},
      {in(subnet, 0x20), "SMInfo"},                   {in(subnet, 0x30), "VendorDiag"},
      {in(subnet, 0x31), "LEDInfo"},                  {in(subnet, 0x32), "CableInfo"},
      {in(subnet, 0x33), "PortInfoExtended"},
      {in(subnet, 0xff90), "MlnxExtPortInfo"},        {in(subnet, 0xff90), "ExtendedPortInfo"},

      {in(administration, 0x11), "NodeRecord"},       {in(administration, 0x12), "PortInfoRecord"},
      {in(administration, 0x13), "SLtoVLMappingTableRecord"},
      {in(administration, 0x14), "SwitchInfoRecord"},
      {in(administration, 0x15), "LinearForwardingTableRecord"},
      {in(administration, 0x16), "RandomForwardingTableRecord"},
      {in(administration, 0x17), "MulticastForwardingTableRecord"},
      {in(administration, 0x18), "SMInfoRecord"},     {in(administration, 0x20), "LinkRecord"},
      {in(administration, 0x30), "GUIDInfoRecord"},   {in(administration, 0x31), "ServiceRecord"},
      {in(administration, 0x33), "P_KeyTableRecord"}, {in(administration, 0x35), "PathRecord"},
      {in(administration, 0x36), "VLArbitrationTableRecord"},
      {in(administration, 0x38), "MCMemberRecord"},   {in(administration, 0x39), "TraceRecord"},
      {in(administration, 0x3a), "MultiPathRecord"},
      {in(administration, 0x3b), "ServiceAssociationRecord"},
      {in(administration, 0xf3), "InformInfoRecord"},

      {in(performance, 0x10), "PortSamplesControl"},  {in(performance, 0x11), "PortSamplesResult"},
      {in(performance, 0x12), "PortCounters"},        {in(performance, 0x15), "PortRcvErrorDetails"},
      {in(performance, 0x16), "PortXmitDiscardDetails"},
      {in(performance, 0x17), "PortOpRcvCounters"},   {in(performance, 0x18), "PortFlowCtlCounters"},
      {in(performance, 0x19), "PortVLOpPackets"},     {in(performance, 0x1a), "PortVLOpData"},
      {in(performance, 0x1b), "PortVLXmitFlowCtlUpdateErrors"},
      {in(performance, 0x1c), "PortVLXmitWaitCounters"},
      {in(performance, 0x1d), "PortCountersExtended"},
      {in(performance, 0x1e), "PortSamplesResultExtended"},
      {in(performance, 0x1f), "PortExtendedSpeedsCounters"},
      {in(performance, 0x30), "SwPortVLCongestion"},  {in(performance, 0x31), "PortRcvConCtrl"},
      {in(performance, 0x32), "PortSLRcvFECN"},       {in(performance, 0x33), "PortSLRcvBECN"},
      {in(performance, 0x34), "PortXmitConCtrl"},     {in(performance, 0x35), "PortVLXmitTimeCong"},
      {in(performance, 0x36), "PortXmitDataSL"},      {in(performance, 0x37), "PortRcvDataSL"},

      {in(communication, 0x10), "REQ"},               {in(communication, 0x11), "MRA"},
      {in(communication, 0x12), "REJ"},               {in(communication, 0x13), "REP"},
      {in(communication, 0x14), "RTU"},               {in(communication, 0x15), "DREQ"},
      {in(communication, 0x16), "DREP"},              {in(communication, 0x17), "SIDR_REQ"},
      {in(communication, 0x18), "SIDR_REP"},

      {in(congestion, 0x11), "CongestionInfo"},       {in(congestion, 0x12), "CongestionKeyInfo"},
      {in(congestion, 0x13), "CongestionLog"},        {in(congestion, 0x14), "SwitchCongestionSetting"},
      {in(congestion, 0x15), "SwitchPortCongestionSetting"},
      {in(congestion, 0x16), "CACongestionSetting"},  {in(congestion, 0x17), "CongestionControlTable"},
      {in(congestion, 0x18), "TimeStamp"},

      {in(vendor_0a, 0x17), "GeneralInfo"},           {in(vendor_0a, 0x50), "ConfigSpaceAccess"},
      {in(vendor_0a, 0x90), "CounterGroupInfo"},      {in(vendor_0a, 0x91), "ConfigCounterGroup"},
  });
  // clang-format on
}();

template <class Value>
std::optional<Value> value_named(std::span<const Named<Value>> table, std::string_view name) {
  const auto found = std::ranges::find(table, comparable(name),
                                       [](const auto& row) { return comparable(row.name); });
  return found == table.end() ? std::nullopt : std::optional(found->value);
}

template <class Value>
std::string name_or_number(std::span<const Named<Value>> table, const Value& value, unsigned number,
                           int digits) {
  const auto found = std::ranges::find(table, value, &Named<Value>::value);
  if (found != table.end()) return std::string(found->name);
  std::array<char, 16> text{};
  return {text.data(), static_cast<std::size_t>(
                           std::snprintf(text.data(), text.size(), "0x%0*x", digits, number))};
}

}  // namespace

std::span<const Named<MgmtClass>> class_names() { return classes; }
std::span<const Named<Method>> method_names() { return methods; }
std::span<const Named<ClassAttribute>> attribute_names() { return attributes; }

std::string comparable(std::string_view name) {
  std::string letters;
  for (const char letter : name) {
    if (letter == '_' || letter == '-' || letter == '.') continue;
    letters += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return letters;
}

std::optional<MgmtClass> find_class(std::string_view name) {
  return value_named(class_names(), name);
}

std::optional<Method> find_method(std::string_view name) {
  return value_named(method_names(), name);
}

std::optional<ClassAttribute> find_attribute(std::string_view name) {
  return value_named(attribute_names(), name);
}

std::string name_of(MgmtClass kind) { return name_or_number(class_names(), kind, raw(kind), 2); }

std::string name_of(Method method) {
  return name_or_number(method_names(), method, raw(method), 2);
}

std::string name_of(MgmtClass kind, Attribute attribute) {
  // The ids below this mean the same in every class.
  constexpr Attribute first_of_a_class{0x10};
  ClassAttribute wanted{.attribute = attribute};
  if (attribute >= first_of_a_class)
    wanted.mgmt_class = is_subnet_class(kind) ? MgmtClass::subnet : kind;
  return name_or_number(attribute_names(), wanted, raw(attribute), 4);
}

}  // namespace ibtwin::wire
