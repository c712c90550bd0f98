// What a kind of chip reports about itself, beyond what a topology file says.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sim/topology/topology.hpp"
#include "sim/wire/port_info.hpp"

namespace ibtwin::topology {

struct FirmwareDate {
  unsigned year = 2020;
  unsigned month = 1;
  unsigned day = 1;
};

/// What some chips lack. A node advertises these exactly if it answers them.
struct Features {
  /// With it come the modes of forward error correction and their counters.
  bool port_info_extended = true;
  /// The error counters of PortCountersExtended.
  bool wide_error_counters = true;
  bool congestion_control = true;
  bool vendor_class = true;
  /// PortXmitWait in the configuration space, where vendstat reads it on one chip only.
  bool xmit_wait_in_config_space = false;
};

/// The defaults are the generic model's, and are ibsim's values wherever ibsim has one.
struct DeviceModel {
  std::string_view name = "generic";
  /// Linux names a host's devices DRIVER_0, DRIVER_1 and so on.
  std::string_view driver = "mlx5";
  std::string_view board_id = "IBTWIN0000001";
  FirmwareVersion firmware{};
  std::uint32_t revision = 0xa1;
  wire::Mtu mtu = wire::Mtu::bytes_2048;
  wire::VlCount virtual_lanes = wire::VlCount::eight;
  /// Entries in the tables of an adapter's port, or of a switch's port 0.
  unsigned p_keys = 64;
  unsigned guids = 32;
  unsigned external_port_p_keys = 64;
  unsigned linear_entries = 49152;
  unsigned multicast_entries = 1024;
  Features features{};
  FirmwareDate firmware_date{};
  std::uint16_t device_id = 0;
};

/// By the node's device id and kind; the generic model if they name no chip. It has the node's
/// firmware, if a file stated that. The reference stays valid for ever.
const DeviceModel& model_of(const Node& node);

/// The part of a SHARP switch that shows as an adapter. It is no host, and its link is no cable.
bool is_aggregation_node(const Node& node);

/// As sysfs shows it: "28.40.1000".
std::string name(FirmwareVersion version);

}  // namespace ibtwin::topology
