// What the forwarding tables make of the way between two end ports.
#pragma once

#include <optional>

#include "sim/fabric/fabric.hpp"

namespace ibtwin::manager {

struct Path {
  wire::Mtu mtu{};
  /// Of the slowest link, in units of 100 Mb/s.
  unsigned rate = 0;
  unsigned hops = 0;
};

/// Empty unless a packet for `lid`, which is one of `to`'s, gets there on that SL.
std::optional<Path> trace(const fabric::Fabric& fabric, fabric::PortId from, fabric::PortId to,
                          Lid lid, unsigned sl = 0);

}  // namespace ibtwin::manager
