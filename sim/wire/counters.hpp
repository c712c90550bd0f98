// A port's counters, and the names that they have in the IBA, perfquery, sysfs and our files.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/wire/performance.hpp"

namespace ibtwin::wire {

enum class Counter : std::uint16_t {
  xmit_data,
  rcv_data,
  xmit_packets,
  rcv_packets,
  unicast_xmit_packets,
  unicast_rcv_packets,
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
  vl15_rcv_data,
  vl15_rcv_packets,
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

  // The mlx5 driver's, in ports/N/hw_counters. No MAD shows them.
  rx_write_requests = 0x80,
  rx_read_requests,
  rx_atomic_requests,
  rx_dct_connect,
  out_of_buffer,
  out_of_sequence,
  duplicate_request,
  packet_seq_err,
  implied_nak_seq_err,
  local_ack_timeout_err,
  rnr_nak_retry_err,
  rx_icrc_encapsulated,
  req_cqe_error,
  req_cqe_flush_error,
  req_remote_access_errors,
  req_remote_invalid_request,
  resp_cqe_error,
  resp_cqe_flush_error,
  resp_local_length_error,
  resp_remote_access_errors,
  roce_adp_retrans,
  roce_adp_retrans_to,
  roce_slow_restart,
  roce_slow_restart_cnps,
  roce_slow_restart_trans,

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

constexpr bool is_hardware_counter(Counter counter) {
  return counter >= Counter::rx_write_requests && counter < Counter::sl_xmit_data;
}

struct CounterNames {
  Counter counter{};
  /// In snapshots, so it must not change.
  std::string saved;
  /// The IBA's name for the field, which ibdiagnet's and our JSON files use too. For a hardware
  /// counter, the name of its file.
  std::string iba;
  /// What perfquery prints, or another attribute calls it, where that differs.
  std::string alias;
  /// Its file in ports/N/counters, if Linux has one.
  std::string sysfs;
  /// The field that Linux reads for that file.
  Bits sysfs_field;

  /// The name to show: that of sysfs, or else the IBA's.
  [[nodiscard]] const std::string& canonical() const { return sysfs.empty() ? iba : sysfs; }
  [[nodiscard]] Attribute sysfs_attribute() const {
    return sysfs_field.width == 64 ? pma::port_counters_extended : pma::port_counters;
  }
};

/// One entry for each counter, those of sysfs first.
std::span<const CounterNames> counter_names();
const CounterNames& names_of(Counter counter);
inline const std::string& name_of(Counter counter) { return names_of(counter).canonical(); }

/// By any of its names, compared as `comparable` does. "PortCounters.PortRcvErrors" works too.
std::optional<Counter> find_counter(std::string_view name);

}  // namespace ibtwin::wire
