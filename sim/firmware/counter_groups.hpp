// Which counters each performance attribute shows, where, and which bit resets them.
#pragma once

#include <optional>
#include <vector>

#include "ibtwin/fabric/counters.hpp"
#include "ibtwin/wire/performance.hpp"

namespace ibtwin::firmware {

struct CounterView {
  fabric::Counter counter{};
  wire::Bits place;
  wire::Bits select;
};

struct CounterGroup {
  wire::Attribute attribute{};
  /// The bytes at the start that select the port and the counters.
  std::vector<wire::Bits> selectors;
  std::vector<CounterView> views;
};

/// Null if the attribute is not a set of counters.
const CounterGroup* find_counter_group(wire::Attribute attribute);

}  // namespace ibtwin::firmware
