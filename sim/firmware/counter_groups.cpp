#include "ibtwin/firmware/counter_groups.hpp"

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

CounterGroup port_counters_extended() {
  using namespace wire::port_counters_extended;
  GroupBuilder builder(pma::port_counters_extended);
  builder.add(Counter::xmit_data, xmit_data)
      .add(Counter::rcv_data, rcv_data)
      .add(Counter::xmit_packets, xmit_packets)
      .add(Counter::rcv_packets, rcv_packets)
      .add(Counter::unicast_xmit_packets, unicast_xmit_packets)
      .add(Counter::unicast_rcv_packets, unicast_rcv_packets)
      .add(Counter::multicast_xmit_packets, multicast_xmit_packets)
      .add(Counter::multicast_rcv_packets, multicast_rcv_packets)
      .select_by(counter_select2);
  for (unsigned index = 0; Counter::symbol_errors + index <= Counter::qp1_dropped; ++index) {
    builder.add(Counter::symbol_errors + index, errors[index]);
  }
  return builder.build();
}

}  // namespace

const CounterGroup* find_counter_group(wire::Attribute attribute) {
  static const std::array groups{port_counters(), port_counters_extended()};
  const auto* found = std::ranges::find(groups, attribute, &CounterGroup::attribute);
  return found == groups.end() ? nullptr : found;
}

}  // namespace ibtwin::firmware
