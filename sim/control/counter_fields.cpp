#include "sim/control/counter_fields.hpp"

#include <fmt/format.h>

#include "sim/topology/formats/text/cursor.hpp"

namespace ibtwin::control {
namespace {

struct CounterAttribute {
  std::string name;
  wire::Attribute attribute{};
  /// In the order of the attribute's views.
  std::vector<std::string> fields;
};

CounterAttribute counters_by_lane(const std::string& name, wire::Attribute attribute) {
  CounterAttribute made{name, attribute, {}};
  for (unsigned lane = 0; lane < 16; ++lane) made.fields.push_back(name + std::to_string(lane));
  return made;
}

const std::vector<CounterAttribute>& counter_attributes() {
  namespace pma = wire::pma;
  static const std::vector<CounterAttribute> all{
      {"PortCounters",
       pma::port_counters,
       {"SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors",
        "PortRcvRemotePhysicalErrors", "PortRcvSwitchRelayErrors", "PortXmitDiscards",
        "PortXmitConstraintErrors", "PortRcvConstraintErrors", "LocalLinkIntegrityErrors",
        "ExcessiveBufferOverrunErrors", "VL15Dropped", "PortXmitData", "PortRcvData",
        "PortXmitPkts", "PortRcvPkts", "PortXmitWait"}},
      {"PortCountersExtended",
       pma::port_counters_extended,
       {"PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts", "PortUnicastXmitPkts",
        "PortUnicastRcvPkts", "PortMultiCastXmitPkts", "PortMultiCastRcvPkts"}},
      {"PortRcvErrorDetails",
       pma::rcv_error_details,
       {"PortLocalPhysicalErrors", "PortMalformedPacketErrors", "PortBufferOverrunErrors",
        "PortDLIDMappingErrors", "PortVLMappingErrors", "PortLoopingErrors"}},
      {"PortXmitDiscardDetails",
       pma::xmit_discard_details,
       {"PortInactiveDiscards", "PortNeighborMTUDiscards", "PortSwLifetimeLimitDiscards",
        "PortSwHOQLifetimeLimitDiscards"}},
      {"PortOpRcvCounters", pma::op_rcv_counters, {"PortOpRcvPkts", "PortOpRcvData"}},
      {"PortFlowCtlCounters", pma::flow_control_counters, {"PortXmitFlowPkts", "PortRcvFlowPkts"}},
      counters_by_lane("PortVLOpPackets", pma::vl_op_packets),
      counters_by_lane("PortVLOpData", pma::vl_op_data),
      counters_by_lane("PortVLXmitFlowCtlUpdateErrors", pma::vl_flow_control_errors),
      counters_by_lane("PortVLXmitWaitCounters", pma::vl_xmit_wait)};
  return all;
}

}  // namespace

const firmware::CounterView& find_counter_field(std::string_view name, const fabric::Node& node) {
  const std::string_view first = name.substr(0, name.find('.'));
  const std::string_view second = name.substr(std::min(name.size(), first.size() + 1));
  std::vector<std::string_view> known;
  for (const CounterAttribute& each : counter_attributes()) {
    known.push_back(each.name);
    if (!topology::same_in_any_case(each.name, first)) continue;
    for (std::size_t index = 0; index < each.fields.size(); ++index) {
      if (topology::same_in_any_case(each.fields[index], second))
        return firmware::find_counter_group(each.attribute, node, wire::FecMode::none)
            ->views[index];
    }
    throw Error(fmt::format("{} has no field {}; it has {}", each.name, topology::excerpt(second),
                            fmt::join(each.fields, ", ")));
  }
  throw Error(fmt::format("no attribute {}; there are {}", topology::excerpt(first),
                          fmt::join(known, ", ")));
}

}  // namespace ibtwin::control
