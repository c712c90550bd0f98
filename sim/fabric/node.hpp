// A live adapter, switch or router.
#pragma once

#include <string>
#include <vector>

#include "sim/fabric/clock.hpp"
#include "sim/fabric/packet.hpp"
#include "sim/fabric/table.hpp"
#include "sim/topology/device_model.hpp"
#include "sim/wire/smp.hpp"

namespace ibtwin::fabric {

inline constexpr unsigned ports_per_mask = 16;

/// An attribute that one node lacks though its model has it; without an attribute, a whole class.
struct Omission {
  wire::MgmtClass mgmt_class{};
  std::optional<wire::Attribute> attribute;

  bool operator==(const Omission&) const = default;
};

struct Node {
  NodeType type = NodeType::adapter;
  unsigned port_count = 0;
  /// Port 0 on a switch, port 1 otherwise.
  PortId first_port = PortId::none;
  const topology::DeviceModel* model = nullptr;
  /// The part of a SHARP switch that shows as an adapter. It is no host.
  bool is_aggregation_node = false;
  std::string description;
  /// NodeInfo, without the fields that depend on the port it is asked through.
  wire::SmpData info;
  bool led_lit = false;
  /// When it was last powered on. Its uptime and time stamps count from there.
  Time started{};
  /// The node's agents answer these with "unsupported".
  std::vector<Omission> omissions;

  /// As the topology has them.
  std::vector<topology::VirtualFunction> virtual_functions;

  // Only switches use the rest.
  wire::SmpData switch_info;
  /// The exit port for each unicast LID.
  Table<PortNumber, PortNumber::none> linear_table;
  /// For each multicast LID, as many masks as the ports need.
  Table<std::uint16_t> multicast_table;

  [[nodiscard]] bool is_switch() const { return type == NodeType::switch_node; }
  [[nodiscard]] unsigned first_number() const { return is_switch() ? 0 : 1; }
  [[nodiscard]] bool has_port(PortNumber number) const {
    return raw(number) >= first_number() && raw(number) <= port_count;
  }
  [[nodiscard]] PortId port(PortNumber number) const {
    return static_cast<PortId>(raw(first_port) + raw(number) - first_number());
  }

  [[nodiscard]] std::vector<PortId> ports() const {
    std::vector<PortId> all;
    for (unsigned number = first_number(); number <= port_count; ++number)
      all.push_back(port(port_number(number)));
    return all;
  }

  [[nodiscard]] unsigned masks_per_group() const { return port_count / ports_per_mask + 1; }
  /// `group` counts from the first multicast LID.
  [[nodiscard]] std::size_t multicast_index(unsigned group, unsigned position) const {
    return std::size_t{group} * masks_per_group() + position;
  }
};

}  // namespace ibtwin::fabric
