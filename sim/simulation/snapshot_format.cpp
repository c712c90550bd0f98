#include "sim/simulation/snapshot_format.hpp"

#include "sim/topology/formats/text/cursor.hpp"

#include <algorithm>

namespace ibtwin::simulation {
namespace {

std::vector<SavedCounter> list_saved_counters() {
  using fabric::Counter;
  // Both in the order of Counter.
  constexpr auto singles = std::to_array<std::string_view>({"xmit_data",
                                                            "rcv_data",
                                                            "xmit_packets",
                                                            "rcv_packets",
                                                            "unicast_xmit_packets",
                                                            "unicast_rcv_packets",
                                                            "vl15_rcv_data",
                                                            "vl15_rcv_packets",
                                                            "multicast_xmit_packets",
                                                            "multicast_rcv_packets",
                                                            "symbol_errors",
                                                            "link_error_recovery",
                                                            "link_downed",
                                                            "rcv_errors",
                                                            "rcv_remote_physical_errors",
                                                            "rcv_switch_relay_errors",
                                                            "xmit_discards",
                                                            "xmit_constraint_errors",
                                                            "rcv_constraint_errors",
                                                            "local_link_integrity_errors",
                                                            "excessive_buffer_overruns",
                                                            "vl15_dropped",
                                                            "xmit_wait",
                                                            "qp1_dropped",
                                                            "local_physical_errors",
                                                            "malformed_packets",
                                                            "buffer_overruns",
                                                            "dlid_mapping_errors",
                                                            "vl_mapping_errors",
                                                            "looping_errors",
                                                            "inactive_discards",
                                                            "neighbor_mtu_discards",
                                                            "lifetime_discards",
                                                            "hoq_lifetime_discards",
                                                            "xmit_flow_packets",
                                                            "rcv_flow_packets",
                                                            "rcv_fecn",
                                                            "rcv_becn",
                                                            "xmit_time_congested",
                                                            "sync_header_errors",
                                                            "unknown_blocks",
                                                            "corrected_blocks",
                                                            "uncorrectable_blocks",
                                                            "corrected_symbols"});
  constexpr auto rows = std::to_array<std::string_view>(
      {"sl_xmit_data", "sl_rcv_data", "sl_rcv_fecn", "sl_rcv_becn", "vl_rcv_packets", "vl_rcv_data",
       "vl_flow_control_errors", "vl_xmit_wait", "vl_congestion", "vl_xmit_time_congested",
       "lane_errors", "lane_corrected_blocks", "lane_uncorrectable_blocks",
       "lane_corrected_symbols"});
  constexpr unsigned row_length = 16;
  static_assert(singles.size() == raw(Counter::corrected_symbols) + 1);
  static_assert(Counter::sl_xmit_data + (rows.size() - 1) * row_length ==
                Counter::lane_corrected_symbols);

  std::vector<SavedCounter> all;
  for (unsigned index = 0; index < singles.size(); ++index)
    all.push_back({std::string(singles[index]), Counter::xmit_data + index});
  for (unsigned index = 0; index < rows.size() * row_length; ++index) {
    all.push_back({std::string(rows[index / row_length]) + '.' + std::to_string(index % row_length),
                   Counter::sl_xmit_data + index});
  }
  return all;
}

}  // namespace

const std::vector<SavedCounter>& saved_counters() {
  static const std::vector<SavedCounter> all = list_saved_counters();
  return all;
}

const std::string& saved_name(fabric::Counter counter) {
  const auto found = std::ranges::find(saved_counters(), counter, &SavedCounter::counter);
  if (found == saved_counters().end()) throw Error("a counter has no name for snapshots");
  return found->name;
}

fabric::Counter saved_counter(std::string_view name) {
  const auto found = std::ranges::find(saved_counters(), name, &SavedCounter::name);
  if (found == saved_counters().end())
    throw Error("there is no counter " + topology::excerpt(name));
  return found->counter;
}

}  // namespace ibtwin::simulation
