#include "sim/host/sysfs/sysfs_text.hpp"

#include <fmt/format.h>

#include <array>

namespace ibtwin::host {
namespace {

template <class Enum, std::size_t Count>
std::string numbered(Enum value, const std::array<const char*, Count>& names) {
  return fmt::format("{}: {}", raw(value), raw(value) < Count ? names[raw(value)] : "<unknown>");
}

}  // namespace

std::string node_type_text(NodeType type) {
  return numbered(type, std::array{"<unknown>", "CA", "switch", "router"});
}

std::string hca_type_text(std::uint16_t device_id) {
  // The two modes of an InfiniHost III Ex.
  if (device_id == 0x6278) return "MT25208 (MT23108 compat mode)";
  if (device_id == 0x6282) return "MT25208";
  return fmt::format("MT{}", device_id);
}

std::string guid_text(Guid guid) {
  const auto group = [&](unsigned shift) { return raw(guid) >> shift & 0xffffU; };
  return fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", group(48), group(32), group(16), group(0));
}

std::string gid_text(const Gid& gid) {
  return guid_text(Guid{gid.prefix}) + ":" + guid_text(gid.guid);
}

std::string state_text(wire::PortState state) {
  return numbered(state, std::array{"NOP", "DOWN", "INIT", "ARMED", "ACTIVE"});
}

std::string state_text(wire::PhysicalState state) {
  return numbered(state, std::array{"<unknown>", "Sleep", "Polling", "Disabled",
                                    "PortConfigurationTraining", "LinkUp"});
}

std::string rate_text(Rate rate) {
  const unsigned tenths = hundreds_of_megabits(rate);
  return fmt::format("{}{} Gb/sec ({}X {})", tenths / 10, tenths % 10 == 0 ? "" : ".5",
                     lanes(rate.width), name(rate.speed));
}

std::string firmware_text(const topology::DeviceModel& model) {
  const auto [major, minor, patch] = model.firmware;
  const bool is_padded = model.driver != "mlx4" && model.driver != "mthca";
  return fmt::format("{}.{}.{:0{}}", major, minor, patch, is_padded ? 4 : 1);
}

}  // namespace ibtwin::host
