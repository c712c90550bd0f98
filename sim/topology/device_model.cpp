#include "sim/topology/device_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <tuple>

namespace ibtwin::topology {
namespace {

using wire::Mtu;
using wire::VlCount;

// What the chips of a family share.
constexpr Features before_edr{.port_info_extended = false, .wide_error_counters = false};

constexpr DeviceModel mlx4_family{.driver = "mlx4",
                                  .revision = 1,
                                  .mtu = Mtu::bytes_4096,
                                  .p_keys = 128,
                                  .guids = 128,
                                  .features = before_edr};

constexpr DeviceModel mlx5_family(VlCount lanes, Features features = {}) {
  return {.revision = 0,
          .mtu = Mtu::bytes_4096,
          .virtual_lanes = lanes,
          .p_keys = 128,
          .guids = 8,
          .features = features};
}

constexpr DeviceModel switch_family(std::uint32_t revision, unsigned groups,
                                    Features features = {}) {
  return {.driver = "switch",
          .revision = revision,
          .mtu = Mtu::bytes_4096,
          .p_keys = 8,
          .guids = 1,
          .external_port_p_keys = 32,
          .multicast_entries = groups,
          .features = features};
}

constexpr DeviceModel infiniscale3_family() {
  DeviceModel family = switch_family(0xa1, 1024, before_edr);
  family.mtu = Mtu::bytes_2048;
  family.features.congestion_control = false;
  family.features.xmit_wait_in_config_space = true;
  return family;
}

constexpr std::uint16_t aggregation_device_id = 0xcf09;

/// The part of a SHARP switch that sums. It shows as an adapter on the switch's last port.
constexpr DeviceModel aggregation_family{
    .revision = 0,
    .mtu = Mtu::bytes_4096,
    .virtual_lanes = VlCount::two,
    .p_keys = 256,
    .guids = 1,
    .features = {.port_info_extended = false, .congestion_control = false, .vendor_class = false}};

constexpr DeviceModel chip(std::uint16_t device_id, std::string_view name, DeviceModel family,
                           FirmwareVersion firmware, FirmwareDate built, std::string_view board) {
  family.device_id = device_id;
  family.name = name;
  family.firmware = firmware;
  family.firmware_date = built;
  family.board_id = board;
  return family;
}

constexpr DeviceModel eight_lanes = mlx5_family(VlCount::eight);
constexpr DeviceModel four_lanes = mlx5_family(VlCount::four);

constexpr std::array adapter_models{
    chip(0x1003, "ConnectX-3", mlx4_family, {2, 42, 5000}, {2017, 9, 5}, "MT_1090120019"),
    chip(0x1007, "ConnectX-3 Pro", mlx4_family, {2, 42, 5000}, {2017, 9, 5}, "MT_1090111019"),
    chip(0x1011, "Connect-IB", mlx5_family(VlCount::eight, before_edr), {10, 16, 1200},
         {2017, 3, 16}, "MT_1220110019"),
    chip(0x1013, "ConnectX-4", eight_lanes, {12, 28, 2006}, {2020, 9, 15}, "MT_2180110032"),
    chip(0x1017, "ConnectX-5", eight_lanes, {16, 35, 3006}, {2023, 7, 6}, "MT_0000000010"),
    chip(0x1019, "ConnectX-5 Ex", eight_lanes, {16, 35, 3006}, {2023, 7, 6}, "MT_0000000009"),
    chip(0x101b, "ConnectX-6", four_lanes, {20, 39, 1002}, {2023, 11, 1}, "MT_0000000223"),
    chip(0x1021, "ConnectX-7", four_lanes, {28, 40, 1000}, {2024, 2, 4}, "MT_0000001120"),
    chip(0x1023, "ConnectX-8", four_lanes, {40, 44, 1036}, {2025, 2, 7}, "MT_0000001167"),
    chip(aggregation_device_id, "Aggregation Node", aggregation_family, {31, 2012, 1024},
         {2023, 8, 9}, "MT_0000000579"),
};

constexpr std::array switch_models{
    chip(0xb924, "InfiniScale III", infiniscale3_family(), {1, 0, 5}, {2008, 6, 2},
         "MT_0060110001"),
    chip(0xbd36, "InfiniScale IV", switch_family(0xa1, 4096, before_edr), {7, 4, 3000},
         {2013, 5, 13}, "MT_0D00110003"),
    chip(0xc738, "SwitchX", switch_family(0xa2, 4096, before_edr), {9, 4, 5110}, {2019, 2, 12},
         "MT_1010210021"),
    chip(0xcb20, "Switch-IB", switch_family(0xa0, 8192), {11, 2008, 3328}, {2021, 6, 28},
         "MT_1870110032"),
    chip(0xcf08, "Switch-IB 2", switch_family(0xa0, 8192), {15, 2010, 5108}, {2023, 1, 31},
         "MT_2630110032"),
    chip(0xd2f0, "Quantum", switch_family(0xa0, 8192), {27, 2010, 6102}, {2023, 5, 3},
         "MT_0000000063"),
    chip(0xd2f2, "Quantum-2", switch_family(0xa0, 8192), {31, 2012, 1024}, {2023, 8, 9},
         "MT_0000000579"),
    chip(0xd2f4, "Quantum-3", switch_family(0xa0, 8192), {35, 2014, 2084}, {2025, 1, 14},
         "MT_0000001115"),
};

const DeviceModel& with_firmware(const DeviceModel& model, const Firmware& firmware) {
  using Key = std::tuple<const DeviceModel*, FirmwareVersion, std::string>;
  static std::mutex guard;
  static std::map<Key, DeviceModel> variants;
  const std::scoped_lock lock(guard);
  const auto [entry, is_new] =
      variants.try_emplace({&model, firmware.version, firmware.board_id}, model);
  if (is_new) {
    entry->second.firmware = firmware.version;
    if (!firmware.board_id.empty()) entry->second.board_id = std::get<std::string>(entry->first);
  }
  return entry->second;
}

}  // namespace

bool is_aggregation_node(const Node& node) {
  // Some formats give no device ids.
  return node.type == NodeType::adapter &&
         (node.device_id == aggregation_device_id ||
          node.description.find("Aggregation Node") != std::string::npos);
}

std::string name(FirmwareVersion version) {
  return fmt::format("{}.{}.{:04}", version.major, version.minor, version.patch);
}

const DeviceModel& model_of(const Node& node) {
  static constexpr DeviceModel generic_adapter{};
  static constexpr DeviceModel generic_switch{.driver = "switch", .p_keys = 8, .guids = 1};
  // A net file's devid= stays in force, so a node may well carry the id of another kind of chip.
  const auto pick = [&](const auto& models, const DeviceModel& generic) -> const DeviceModel& {
    const auto* found = std::ranges::find(models, node.device_id, &DeviceModel::device_id);
    return found == models.end() ? generic : *found;
  };
  const DeviceModel& model = node.is_switch() ? pick(switch_models, generic_switch)
                                              : pick(adapter_models, generic_adapter);
  return node.firmware ? with_firmware(model, *node.firmware) : model;
}

}  // namespace ibtwin::topology
