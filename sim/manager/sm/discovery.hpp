// What can be reached from one port.
#pragma once

#include <vector>

#include "sim/fabric/fabric.hpp"

namespace ibtwin::manager {

/// Each list is in rising order.
struct Discovered {
  /// Ports of adapters and routers, and port 0 of switches.
  std::vector<fabric::PortId> end_ports;
  std::vector<NodeId> switches;
  /// Both ends of each link.
  std::vector<fabric::PortId> linked_ports;

  bool operator==(const Discovered&) const = default;
};

enum class Links : std::uint8_t { up, cabled };

inline bool is_up(const fabric::Port& port) {
  return port.peer != fabric::PortId::none && port.state() != wire::PortState::down;
}

/// The search passes through switches only. With Links::up, it finds nothing if `start` is down.
Discovered discover(const fabric::Fabric& fabric, fabric::PortId start, Links links);

}  // namespace ibtwin::manager
