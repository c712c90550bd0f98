#include "sim/firmware/counter_groups.hpp"

#include <algorithm>
#include <array>

namespace ibtwin::firmware {
namespace {

namespace pma = wire::pma;
using fabric::Counter;
using wire::Bits;

/// Adds views in the order of their bits in a select field, the lowest bit first.
class GroupBuilder {
 public:
  explicit GroupBuilder(wire::Attribute attribute, Bits select = pma::counter_select) {
    group_.attribute = attribute;
    group_.selectors.push_back(pma::port_select);
    select_by(select);
  }

  GroupBuilder& select_by(Bits select) {
    group_.selectors.push_back(select);
    next_select_bit_ = select.bit + select.width - 1;
    return *this;
  }

  GroupBuilder& add(Counter counter, Bits place) {
    group_.views.push_back({counter, place, {.bit = next_select_bit_--, .width = 1}});
    return *this;
  }

  /// Counters that follow each other both in `Counter` and in the attribute.
  GroupBuilder& add_row(Counter first, unsigned count, wire::Field<std::uint64_t> place) {
    for (unsigned index = 0; index < count; ++index) add(first + index, place[index]);
    return *this;
  }

  GroupBuilder& skip_select_bits(unsigned count) {
    next_select_bit_ -= count;
    return *this;
  }

  [[nodiscard]] CounterGroup build() const { return group_; }

 private:
  CounterGroup group_;
  unsigned next_select_bit_ = 0;
};

CounterGroup port_counters() {
  using namespace wire::port_counters;
  return GroupBuilder(pma::port_counters)
      .add(Counter::symbol_errors, symbol_errors)
      .add(Counter::link_error_recovery, link_error_recovery)
      .add(Counter::link_downed, link_downed)
      .add(Counter::rcv_errors, rcv_errors)
      .add(Counter::rcv_remote_physical_errors, rcv_remote_physical_errors)
      .add(Counter::rcv_switch_relay_errors, rcv_switch_relay_errors)
      .add(Counter::xmit_discards, xmit_discards)
      .add(Counter::xmit_constraint_errors, xmit_constraint_errors)
      .add(Counter::rcv_constraint_errors, rcv_constraint_errors)
      .add(Counter::local_link_integrity_errors, local_link_integrity_errors)
      .add(Counter::excessive_buffer_overruns, excessive_buffer_overruns)
      .add(Counter::vl15_dropped, vl15_dropped)
      .add(Counter::xmit_data, xmit_data)
      .add(Counter::rcv_data, rcv_data)
      .add(Counter::xmit_packets, xmit_packets)
      .add(Counter::rcv_packets, rcv_packets)
      .select_by(counter_select2)
      .add(Counter::xmit_wait, xmit_wait)
      .add(Counter::qp1_dropped, qp1_dropped)
      .build();
}

CounterGroup port_counters_extended(bool with_errors) {
  using namespace wire::port_counters_extended;
  GroupBuilder builder(pma::port_counters_extended);
  builder.add(Counter::xmit_data, xmit_data)
      .add(Counter::rcv_data, rcv_data)
      .add(Counter::xmit_packets, xmit_packets)
      .add(Counter::rcv_packets, rcv_packets)
      .add(Counter::unicast_xmit_packets, unicast_xmit_packets)
      .add(Counter::unicast_rcv_packets, unicast_rcv_packets)
      .add(Counter::multicast_xmit_packets, multicast_xmit_packets)
      .add(Counter::multicast_rcv_packets, multicast_rcv_packets);
  if (!with_errors) return builder.build();
  constexpr unsigned error_count = raw(Counter::qp1_dropped) - raw(Counter::symbol_errors) + 1;
  return builder.select_by(counter_select2)
      .add_row(Counter::symbol_errors, error_count, errors)
      .build();
}

CounterGroup extended_speeds_counters(bool with_reed_solomon) {
  using namespace wire::extended_speeds_counters;
  GroupBuilder builder(pma::extended_speeds_counters, counter_select);
  builder.add(Counter::sync_header_errors, sync_header_errors)
      .add(Counter::unknown_blocks, unknown_blocks);
  if (!with_reed_solomon) {
    return builder.add_row(Counter::lane_errors, lane_count, lane_errors)
        .add_row(Counter::lane_corrected_blocks, lane_count, lane_corrected_blocks)
        .add_row(Counter::lane_uncorrectable_blocks, lane_count, lane_uncorrectable_blocks)
        .build();
  }
  return builder.skip_select_bits(lane_count)
      .add_row(Counter::lane_corrected_symbols, lane_count, lane_corrected_symbols)
      .skip_select_bits(lane_count)
      .add(Counter::corrected_blocks, corrected_blocks)
      .add(Counter::uncorrectable_blocks, uncorrectable_blocks)
      .add(Counter::corrected_symbols, corrected_symbols)
      .build();
}

/// The attributes that have one form everywhere.
std::vector<CounterGroup> plain_groups() {
  constexpr unsigned all = 16;  // SLs or VLs.
  constexpr unsigned data_lanes = 15;
  const auto row = [](wire::Attribute attribute, Counter first, unsigned count, auto place) {
    return GroupBuilder(attribute).add_row(first, count, place).build();
  };
  const auto by_lane = [](wire::Attribute attribute, Counter first, Counter on_vl15, auto place) {
    return GroupBuilder(attribute)
        .add_row(first, data_lanes, place)
        .add(on_vl15, place[data_lanes])
        .build();
  };
  return {
      port_counters(),
      row(pma::rcv_error_details, Counter::local_physical_errors, 6, pma::row_of_16),
      row(pma::xmit_discard_details, Counter::inactive_discards, 4, pma::row_of_16),
      // Every packet here has the same opcode, so these count them all.
      GroupBuilder(pma::op_rcv_counters)
          .add(Counter::rcv_packets, pma::row_of_32[0])
          .add(Counter::rcv_data, pma::row_of_32[1])
          .build(),
      by_lane(pma::vl_op_packets, Counter::vl_rcv_packets, Counter::vl15_rcv_packets,
              pma::row_of_16),
      by_lane(pma::vl_op_data, Counter::vl_rcv_data, Counter::vl15_rcv_data, pma::row_of_32),
      row(pma::flow_control_counters, Counter::xmit_flow_packets, 2, pma::row_of_32),
      row(pma::vl_flow_control_errors, Counter::vl_flow_control_errors, all, pma::row_of_2),
      row(pma::vl_xmit_wait, Counter::vl_xmit_wait, all, pma::row_of_16),
      row(pma::switch_vl_congestion, Counter::vl_congestion, all, pma::row_of_16),
      row(pma::rcv_congestion, Counter::rcv_fecn, 2, pma::row_of_32),
      row(pma::sl_rcv_fecn, Counter::sl_rcv_fecn, all, pma::row_of_32),
      row(pma::sl_rcv_becn, Counter::sl_rcv_becn, all, pma::row_of_32),
      row(pma::xmit_congestion, Counter::xmit_time_congested, 1, pma::row_of_32),
      row(pma::vl_xmit_time_congested, Counter::vl_xmit_time_congested, data_lanes, pma::row_of_32),
      row(pma::sl_xmit_data, Counter::sl_xmit_data, all, pma::row_of_32),
      row(pma::sl_rcv_data, Counter::sl_rcv_data, all, pma::row_of_32),
  };
}

}  // namespace

const CounterGroup* find_counter_group(wire::Attribute attribute, const fabric::Node& node,
                                       wire::FecMode fec) {
  static const std::vector plain = plain_groups();
  static const std::array extended{port_counters_extended(false), port_counters_extended(true)};
  static const std::array speeds{extended_speeds_counters(false), extended_speeds_counters(true)};

  const topology::Features& features = node.model->features;
  if (attribute == pma::port_counters_extended) {
    return &extended[features.wide_error_counters ? 1 : 0];
  }
  if (attribute == pma::extended_speeds_counters) {
    const bool reed_solomon =
        fec == wire::FecMode::reed_solomon || fec == wire::FecMode::reed_solomon_544;
    return &speeds[features.port_info_extended && reed_solomon ? 1 : 0];
  }
  if (attribute == pma::switch_vl_congestion && !node.is_switch()) return nullptr;
  const auto found = std::ranges::find(plain, attribute, &CounterGroup::attribute);
  return found == plain.end() ? nullptr : &*found;
}

}  // namespace ibtwin::firmware
