// One PCI function, and how sysfs shows it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "sim/host/sysfs/directory.hpp"

namespace ibtwin::host {

struct PciAddress {
  unsigned domain = 0;
  unsigned bus = 0;
  /// Eight times the device's number, plus the function's.
  unsigned function = 0;

  /// As in "1b00:01:00.0".
  [[nodiscard]] std::string text() const;
};

struct PciFunction {
  PciAddress address;
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;
  std::uint16_t subsystem_device = 0;
  std::uint8_t revision = 0;
  std::uint32_t class_code = 0;
  std::string_view driver;
  int numa_node = -1;
  /// Without a generation it is not PCI Express.
  topology::PcieLink best_link;
  /// All zero on a virtual function, which has no link of its own.
  topology::PcieLink link;
  /// Only for a bridge.
  std::optional<unsigned> secondary_bus;
  bool is_multifunction = false;
};

/// Adds its directory below that of its bridge or bus, and the links to it in /sys/bus/pci.
Directory add_pci_function(const Directory& parent, const Machine& machine,
                           const PciFunction& function);

/// Without " GT/s": "2.5" to "64.0", by generation from 1 on.
inline constexpr std::array<std::string_view, 6> pcie_speeds{"2.5",  "5.0",  "8.0",
                                                             "16.0", "32.0", "64.0"};

}  // namespace ibtwin::host
