#include "sim/wire/counters.hpp"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "sim/wire/names.hpp"

namespace ibtwin::wire {
namespace {

using enum Counter;
namespace basic = port_counters;
namespace wide = port_counters_extended;

struct CounterRow {
  Counter counter{};
  std::string_view saved, iba, alias{}, sysfs{};
  Bits sysfs_field{};
};

constexpr CounterRow hardware(Counter counter, std::string_view file) {
  return {counter, file, file};
}

constexpr auto counter_table = std::to_array<CounterRow>({
    {symbol_errors, "symbol_errors", "SymbolErrorCounter", "", "symbol_error",
     basic::symbol_errors},
    {link_error_recovery, "link_error_recovery", "LinkErrorRecoveryCounter", "",
     "link_error_recovery", basic::link_error_recovery},
    {link_downed, "link_downed", "LinkDownedCounter", "", "link_downed", basic::link_downed},
    {rcv_errors, "rcv_errors", "PortRcvErrors", "", "port_rcv_errors", basic::rcv_errors},
    {rcv_remote_physical_errors, "rcv_remote_physical_errors", "PortRcvRemotePhysicalErrors", "",
     "port_rcv_remote_physical_errors", basic::rcv_remote_physical_errors},
    {rcv_switch_relay_errors, "rcv_switch_relay_errors", "PortRcvSwitchRelayErrors", "",
     "port_rcv_switch_relay_errors", basic::rcv_switch_relay_errors},
    {xmit_discards, "xmit_discards", "PortXmitDiscards", "", "port_xmit_discards",
     basic::xmit_discards},
    {xmit_constraint_errors, "xmit_constraint_errors", "PortXmitConstraintErrors", "",
     "port_xmit_constraint_errors", basic::xmit_constraint_errors},
    {rcv_constraint_errors, "rcv_constraint_errors", "PortRcvConstraintErrors", "",
     "port_rcv_constraint_errors", basic::rcv_constraint_errors},
    {local_link_integrity_errors, "local_link_integrity_errors", "LocalLinkIntegrityErrors", "",
     "local_link_integrity_errors", basic::local_link_integrity_errors},
    {excessive_buffer_overruns, "excessive_buffer_overruns", "ExcessiveBufferOverrunErrors", "",
     "excessive_buffer_overrun_errors", basic::excessive_buffer_overruns},
    {vl15_dropped, "vl15_dropped", "VL15Dropped", "", "VL15_dropped", basic::vl15_dropped},
    {xmit_wait, "xmit_wait", "PortXmitWait", "", "port_xmit_wait", basic::xmit_wait},
    {xmit_data, "xmit_data", "PortXmitData", "", "port_xmit_data", wide::xmit_data},
    {rcv_data, "rcv_data", "PortRcvData", "PortOpRcvData", "port_rcv_data", wide::rcv_data},
    {xmit_packets, "xmit_packets", "PortXmitPkts", "", "port_xmit_packets", wide::xmit_packets},
    {rcv_packets, "rcv_packets", "PortRcvPkts", "PortOpRcvPkts", "port_rcv_packets",
     wide::rcv_packets},
    {unicast_xmit_packets, "unicast_xmit_packets", "PortUnicastXmitPkts", "",
     "unicast_xmit_packets", wide::unicast_xmit_packets},
    {unicast_rcv_packets, "unicast_rcv_packets", "PortUnicastRcvPkts", "", "unicast_rcv_packets",
     wide::unicast_rcv_packets},
    {multicast_xmit_packets, "multicast_xmit_packets", "PortMulticastXmitPkts", "",
     "multicast_xmit_packets", wide::multicast_xmit_packets},
    {multicast_rcv_packets, "multicast_rcv_packets", "PortMulticastRcvPkts", "",
     "multicast_rcv_packets", wide::multicast_rcv_packets},
    {qp1_dropped, "qp1_dropped", "QP1Dropped"},
    {local_physical_errors, "local_physical_errors", "PortLocalPhysicalErrors"},
    {malformed_packets, "malformed_packets", "PortMalformedPacketErrors", "PortMalformedPktErrors"},
    {buffer_overruns, "buffer_overruns", "PortBufferOverrunErrors"},
    {dlid_mapping_errors, "dlid_mapping_errors", "PortDLIDMappingErrors"},
    {vl_mapping_errors, "vl_mapping_errors", "PortVLMappingErrors"},
    {looping_errors, "looping_errors", "PortLoopingErrors"},
    {inactive_discards, "inactive_discards", "PortInactiveDiscards"},
    {neighbor_mtu_discards, "neighbor_mtu_discards", "PortNeighborMTUDiscards"},
    {lifetime_discards, "lifetime_discards", "PortSwLifetimeLimitDiscards"},
    {hoq_lifetime_discards, "hoq_lifetime_discards", "PortSwHOQLifetimeLimitDiscards"},
    {vl15_rcv_data, "vl15_rcv_data", "PortVLOpData15"},
    {vl15_rcv_packets, "vl15_rcv_packets", "PortVLOpPackets15"},
    {xmit_flow_packets, "xmit_flow_packets", "PortXmitFlowPkts"},
    {rcv_flow_packets, "rcv_flow_packets", "PortRcvFlowPkts"},
    {rcv_fecn, "rcv_fecn", "PortPktRcvFECN"},
    {rcv_becn, "rcv_becn", "PortPktRcvBECN"},
    {xmit_time_congested, "xmit_time_congested", "PortXmitTimeCong"},
    {sync_header_errors, "sync_header_errors", "SyncHeaderErrorCounter"},
    {unknown_blocks, "unknown_blocks", "UnknownBlockCounter"},
    {corrected_blocks, "corrected_blocks", "PortFECCorrectableBlockCounter",
     "PortFECCorrectableBlockCtr"},
    {uncorrectable_blocks, "uncorrectable_blocks", "PortFECUncorrectableBlockCounter",
     "PortFECUncorrectableBlockCtr"},
    {corrected_symbols, "corrected_symbols", "PortFECCorrectedSymbolCounter",
     "PortFECCorrectedSymbolCtr"},
    hardware(rx_write_requests, "rx_write_requests"),
    hardware(rx_read_requests, "rx_read_requests"),
    hardware(rx_atomic_requests, "rx_atomic_requests"),
    hardware(rx_dct_connect, "rx_dct_connect"),
    hardware(out_of_buffer, "out_of_buffer"),
    hardware(out_of_sequence, "out_of_sequence"),
    hardware(duplicate_request, "duplicate_request"),
    hardware(packet_seq_err, "packet_seq_err"),
    hardware(implied_nak_seq_err, "implied_nak_seq_err"),
    hardware(local_ack_timeout_err, "local_ack_timeout_err"),
    hardware(rnr_nak_retry_err, "rnr_nak_retry_err"),
    hardware(rx_icrc_encapsulated, "rx_icrc_encapsulated"),
    hardware(req_cqe_error, "req_cqe_error"),
    hardware(req_cqe_flush_error, "req_cqe_flush_error"),
    hardware(req_remote_access_errors, "req_remote_access_errors"),
    hardware(req_remote_invalid_request, "req_remote_invalid_request"),
    hardware(resp_cqe_error, "resp_cqe_error"),
    hardware(resp_cqe_flush_error, "resp_cqe_flush_error"),
    hardware(resp_local_length_error, "resp_local_length_error"),
    hardware(resp_remote_access_errors, "resp_remote_access_errors"),
    hardware(roce_adp_retrans, "roce_adp_retrans"),
    hardware(roce_adp_retrans_to, "roce_adp_retrans_to"),
    hardware(roce_slow_restart, "roce_slow_restart"),
    hardware(roce_slow_restart_cnps, "roce_slow_restart_cnps"),
    hardware(roce_slow_restart_trans, "roce_slow_restart_trans"),
    // Each of these stands for sixteen, whose names end in their number.
    {sl_xmit_data, "sl_xmit_data", "PortXmitDataSL", "XmtDataSL"},
    {sl_rcv_data, "sl_rcv_data", "PortRcvDataSL", "RcvDataSL"},
    {sl_rcv_fecn, "sl_rcv_fecn", "PortSLRcvFECN"},
    {sl_rcv_becn, "sl_rcv_becn", "PortSLRcvBECN"},
    {vl_rcv_packets, "vl_rcv_packets", "PortVLOpPackets"},
    {vl_rcv_data, "vl_rcv_data", "PortVLOpData"},
    {vl_flow_control_errors, "vl_flow_control_errors", "PortVLXmitFlowCtlUpdateErrors"},
    {vl_xmit_wait, "vl_xmit_wait", "PortVLXmitWait", "PortVLXmitWaitCounters"},
    {vl_congestion, "vl_congestion", "SWPortVLCongestion"},
    {vl_xmit_time_congested, "vl_xmit_time_congested", "PortVLXmitTimeCong"},
    {lane_errors, "lane_errors", "ErrorDetectionCounterLane"},
    {lane_corrected_blocks, "lane_corrected_blocks", "FECCorrectableBlockCounterLane",
     "FECCorrectableBlockCtrLane"},
    {lane_uncorrectable_blocks, "lane_uncorrectable_blocks", "FECUncorrectableBlockCounterLane",
     "FECUncorrectableBlockCtrLane"},
    {lane_corrected_symbols, "lane_corrected_symbols", "FECCorrectableSymbolCounterLane",
     "FECCorrectableSymbolCtrLane"},
});

std::vector<CounterNames> list_counters() {
  std::vector<CounterNames> all;
  for (const auto& [counter, saved, iba, alias, sysfs, field] : counter_table) {
    const bool is_row = counter >= sl_xmit_data;
    for (unsigned index = 0; index < (is_row ? 16 : 1); ++index) {
      const std::string number = is_row ? std::to_string(index) : "";
      all.push_back({counter + index, std::string(saved) + (is_row ? "." : "") + number,
                     std::string(iba) + number, alias.empty() ? "" : std::string(alias) + number,
                     std::string(sysfs), field});
    }
  }
  return all;
}

}  // namespace

std::span<const CounterNames> counter_names() {
  static const std::vector<CounterNames> all = list_counters();
  return all;
}

const CounterNames& names_of(Counter counter) {
  return *std::ranges::find(counter_names(), counter, &CounterNames::counter);
}

std::optional<Counter> find_counter(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string, Counter> all;
    for (const CounterNames& each : counter_names()) {
      for (const std::string& spelling : {each.saved, each.iba, each.alias, each.sysfs})
        if (!spelling.empty()) all.try_emplace(comparable(spelling), each.counter);
    }
    return all;
  }();
  auto found = by_name.find(comparable(name));
  if (const std::size_t dot = name.find('.'); found == by_name.end() && dot != name.npos) {
    const auto attribute = find_attribute(name.substr(0, dot));
    if (attribute && attribute->mgmt_class == MgmtClass::performance)
      found = by_name.find(comparable(name.substr(dot)));
  }
  return found == by_name.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace ibtwin::wire
