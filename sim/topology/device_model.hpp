// What a kind of chip reports about itself, beyond what a topology file says.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  /// Until an SM gives a port a LID, PortInfo has 0xffff there instead of 0.
  bool starts_with_permissive_lid = false;
  /// A base port 0 has no link, and reports 0 in all the fields of one.
  bool blank_base_port0 = false;
};

struct PcieLink {
  /// From 1 (2.5 GT/s) to 6 (64 GT/s), as in configuration space. 0 for a PCI-X card.
  unsigned generation = 4;
  unsigned lanes = 16;

  bool operator==(const PcieLink&) const = default;
};

/// How an adapter shows on its host's bus. Its PCI device id is that of NodeInfo.
struct PciModel {
  PcieLink link{};
  /// An InfiniBand controller. Older chips have other classes.
  std::uint32_t class_code = 0x02'07'00;
  /// It depends on the board.
  std::uint16_t subsystem_device = 0x0001;
  /// The device id of its virtual functions, or 0 if it has none.
  std::uint16_t virtual_function = 0x101e;
};

/// The defaults are the generic model's, and are ibsim's values wherever ibsim has one.
struct DeviceModel {
  std::string_view name = "generic";
  /// mthca, mlx4 or mlx5, after which Linux names a host's devices.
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
  /// An end port's CapabilityMask on the real chip, or 0 if no dump shows it. A simulated port
  /// advertises those of the bits that it can honour.
  std::uint32_t capabilities = 0;
  PciModel pci{};
  FirmwareDate firmware_date{};
  std::uint16_t device_id = 0;
};

/// By the node's device id and kind; the generic model if they name no chip. It has the node's
/// firmware, if a file stated that. The reference stays valid for ever.
const DeviceModel& model_of(const Node& node);

/// That model with another firmware. The reference stays valid for ever.
const DeviceModel& with_firmware(const DeviceModel& model, const Firmware& firmware);

bool may_name_board(std::string_view text);
/// The node's firmware with the version or the board id that a user has typed. Throws Error.
Firmware changed_firmware(const Node& node, std::optional<std::string_view> version,
                          std::optional<std::string_view> board_id);

/// A sentence for each device id, other than 0, that names no chip of the table.
std::vector<std::string> unknown_models(const Topology& topology);

/// The part of a SHARP switch that shows as an adapter. It is no host, and its link is no cable.
bool is_aggregation_node(const Node& node);

/// As sysfs shows it: "28.40.1000".
std::string name(FirmwareVersion version);

}  // namespace ibtwin::topology
