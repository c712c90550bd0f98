// What has happened at a port since the fabric started.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "sim/wire/ids.hpp"

namespace ibtwin::fabric {

enum class Counter : std::uint16_t {
  xmit_data,
  rcv_data,
  xmit_packets,
  rcv_packets,
  unicast_xmit_packets,
  unicast_rcv_packets,
  vl15_rcv_data,
  vl15_rcv_packets,
  multicast_xmit_packets,
  multicast_rcv_packets,
  symbol_errors,
  link_error_recovery,
  link_downed,
  rcv_errors,
  rcv_remote_physical_errors,
  rcv_switch_relay_errors,
  xmit_discards,
  xmit_constraint_errors,
  rcv_constraint_errors,
  local_link_integrity_errors,
  excessive_buffer_overruns,
  vl15_dropped,
  xmit_wait,
  qp1_dropped,
  local_physical_errors,
  malformed_packets,
  buffer_overruns,
  dlid_mapping_errors,
  vl_mapping_errors,
  looping_errors,
  inactive_discards,
  neighbor_mtu_discards,
  lifetime_discards,
  hoq_lifetime_discards,
  xmit_flow_packets,
  rcv_flow_packets,
  rcv_fecn,
  rcv_becn,
  xmit_time_congested,
  sync_header_errors,
  unknown_blocks,
  corrected_blocks,
  uncorrectable_blocks,
  corrected_symbols,

  // Each of these is the first of sixteen, one for each SL, VL or lane.
  sl_xmit_data = 0x100,
  sl_rcv_data = 0x110,
  sl_rcv_fecn = 0x120,
  sl_rcv_becn = 0x130,
  vl_rcv_packets = 0x140,
  vl_rcv_data = 0x150,
  vl_flow_control_errors = 0x160,
  vl_xmit_wait = 0x170,
  vl_congestion = 0x180,
  vl_xmit_time_congested = 0x190,
  lane_errors = 0x1a0,
  lane_corrected_blocks = 0x1b0,
  lane_uncorrectable_blocks = 0x1c0,
  lane_corrected_symbols = 0x1d0,
};

constexpr Counter operator+(Counter first, unsigned index) {
  return static_cast<Counter>(raw(first) + index);
}

/// Totals that never saturate or reset. Widths and resets belong to the performance agent.
class Counters {
 public:
  std::uint64_t operator[](Counter counter) const;
  [[gnu::noinline]] void add(Counter counter, std::uint64_t amount = 1);

  // Nearly all packets are unicast SMPs without a GRH. Each moves eight counters by fixed amounts,
  // so only their number is kept.
  void count_sent_smp() { ++sent_smps_; }
  void count_received_smp() { ++received_smps_; }

 private:
  using Total = std::pair<Counter, std::uint64_t>;

  [[nodiscard]] std::uint64_t share_of_smps(Counter counter) const;

  // Most ports never move more than a few of the two hundred.
  std::vector<Total> totals_;
  std::uint64_t sent_smps_ = 0;
  std::uint64_t received_smps_ = 0;
};

}  // namespace ibtwin::fabric
