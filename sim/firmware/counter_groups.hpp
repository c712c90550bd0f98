// Which counters each performance attribute shows, where, and which bit resets them.
#pragma once

#include <vector>

#include "sim/fabric/counters.hpp"
#include "sim/fabric/node.hpp"
#include "sim/wire/performance.hpp"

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

/// The attribute's form on that node, for a link with that correction. Null if it has no such set.
const CounterGroup* find_counter_group(wire::Attribute attribute, const fabric::Node& node,
                                       wire::FecMode fec);

}  // namespace ibtwin::firmware
