#include "sim/topology/device_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <map>
#include <mutex>
#include <tuple>

#include "sim/topology/formats/reading.hpp"
#include "sim/topology/formats/text/cursor.hpp"

namespace ibtwin::topology {
namespace {

using wire::Mtu;
using wire::VlCount;

// What the chips of a family share.
constexpr Features before_edr{.port_info_extended = false, .wide_error_counters = false};

// Older adapters call themselves InfiniBand serial bus controllers, or just network controllers.
constexpr std::uint32_t serial_bus_class = 0x0c'06'00;
constexpr std::uint32_t other_network_class = 0x02'80'00;

constexpr DeviceModel infinihost(PcieLink link) {
  DeviceModel family{.driver = "mthca", .revision = 0xa0, .features = before_edr};
  family.features.congestion_control = false;
  family.capabilities = 0x0251'0a68;
  family.pci = {.link = link, .class_code = serial_bus_class, .virtual_function = 0};
  return family;
}

constexpr DeviceModel connectx3{
    .driver = "mlx4",
    .revision = 1,
    .mtu = Mtu::bytes_4096,
    .p_keys = 128,
    .guids = 128,
    .features = before_edr,
    .capabilities = 0x0251'4868,
    .pci = {.link = {3, 8}, .class_code = other_network_class, .virtual_function = 0x1004}};

constexpr DeviceModel before_connectx3(std::uint32_t revision, unsigned pcie_generation) {
  DeviceModel family = connectx3;
  family.revision = revision;
  family.capabilities = 0x0251'0868;
  family.pci = {
      .link = {pcie_generation, 8}, .class_code = serial_bus_class, .virtual_function = 0};
  return family;
}

constexpr DeviceModel mlx5_family(VlCount lanes, std::uint32_t capabilities, PciModel pci,
                                  Features features = {}) {
  features.starts_with_permissive_lid = true;
  return {.revision = 0,
          .mtu = Mtu::bytes_4096,
          .virtual_lanes = lanes,
          .p_keys = 128,
          .guids = 8,
          .features = features,
          .capabilities = capabilities,
          .pci = pci};
}

constexpr DeviceModel edr_adapter(unsigned pcie_generation, std::uint16_t virtual_function,
                                  Features features = {}) {
  return mlx5_family(VlCount::eight, 0x2651'e848,
                     {.link = {pcie_generation, 16}, .virtual_function = virtual_function},
                     features);
}

constexpr DeviceModel hdr_adapter(std::uint16_t virtual_function) {
  return mlx5_family(VlCount::four, 0xa651'e848,
                     {.subsystem_device = 0x0007, .virtual_function = virtual_function});
}

constexpr DeviceModel ndr_adapter(unsigned pcie_generation,
                                  std::uint16_t virtual_function = 0x101e) {
  return mlx5_family(VlCount::four, 0xa751'e848,
                     {.link = {pcie_generation, 16},
                      .subsystem_device = 0x0023,
                      .virtual_function = virtual_function});
}

constexpr DeviceModel with_revision(std::uint32_t revision, DeviceModel family) {
  family.revision = revision;
  return family;
}

constexpr DeviceModel with_subsystem(std::uint16_t subsystem_device, DeviceModel family) {
  family.pci.subsystem_device = subsystem_device;
  return family;
}

constexpr DeviceModel connect_ib(std::uint16_t virtual_function) {
  DeviceModel family = edr_adapter(3, virtual_function, before_edr);
  family.capabilities = 0x2651'6848;
  return family;
}

constexpr DeviceModel without_functions(DeviceModel family) {
  family.pci.virtual_function = 0;
  return family;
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

constexpr DeviceModel early_infiniscale(bool xmit_wait_in_config_space) {
  DeviceModel family = switch_family(0xa1, 1024, before_edr);
  family.mtu = Mtu::bytes_2048;
  family.features.congestion_control = false;
  family.features.xmit_wait_in_config_space = xmit_wait_in_config_space;
  return family;
}

constexpr DeviceModel infiniscale = with_revision(0xa0, early_infiniscale(false));
constexpr DeviceModel infiniscale3 = early_infiniscale(true);
constexpr DeviceModel infiniscale4 = switch_family(0xa1, 4096, before_edr);

constexpr DeviceModel since_quantum2() {
  DeviceModel family = switch_family(0xa0, 8192, {.blank_base_port0 = true});
  family.capabilities = 0xe550'd848;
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
    .features = {.port_info_extended = false, .congestion_control = false, .vendor_class = false},
    .capabilities = 0x8440'c848};

constexpr DeviceModel chip(std::uint16_t device_id, std::string_view name, DeviceModel family,
                           FirmwareVersion firmware, FirmwareDate built, std::string_view board) {
  family.device_id = device_id;
  family.name = name;
  family.firmware = firmware;
  family.firmware_date = built;
  family.board_id = board;
  return family;
}

constexpr std::string_view unknown_board = DeviceModel{}.board_id;

// docs/models.md says which of these values a public dump confirms.
constexpr std::array adapter_models{
    chip(0x5a44, "InfiniHost", with_revision(0xa1, infinihost({0, 0})), {3, 3, 5}, {2006, 7, 1},
         "MT_0030000001"),
    chip(0x6274, "InfiniHost III Lx", infinihost({1, 8}), {1, 2, 0}, {2006, 12, 1},
         "MT_03B0140001"),
    chip(0x6278, "InfiniHost III Ex", infinihost({1, 8}), {4, 7, 600}, {2006, 7, 1},
         "MT_00A0000001"),
    chip(0x6282, "InfiniHost III Ex", infinihost({1, 8}), {5, 3, 0}, {2008, 2, 1}, "MT_0370130002"),
    chip(0x6340, "ConnectX SDR", before_connectx3(0xa0, 1), {2, 9, 1000}, {2011, 6, 9},
         "MT_04A0110001"),
    chip(0x634a, "ConnectX DDR", before_connectx3(0xa0, 1), {2, 9, 1000}, {2011, 6, 9},
         "MT_04A0110002"),
    chip(0x6732, "ConnectX DDR", before_connectx3(0xa0, 2), {2, 9, 1000}, {2011, 6, 9},
         "MT_0A50110002"),
    chip(0x673c, "ConnectX-2", before_connectx3(0xb0, 2), {2, 9, 1000}, {2011, 6, 9},
         "MT_0D90110009"),
    chip(0x6746, "ConnectX-2", before_connectx3(0xb0, 2), {2, 9, 1000}, {2011, 6, 9},
         "MT_0D90110009"),
    chip(0x1003, "ConnectX-3", connectx3, {2, 42, 5000}, {2017, 9, 5}, "MT_1090120019"),
    chip(0x1007, "ConnectX-3 Pro", connectx3, {2, 42, 5000}, {2017, 9, 5}, "MT_1090111019"),
    chip(0x1011, "Connect-IB", connect_ib(0x1012), {10, 16, 1200}, {2017, 3, 16}, "MT_1220110019"),
    chip(0x1013, "ConnectX-4", edr_adapter(3, 0x1014), {12, 28, 2006}, {2020, 9, 15},
         "MT_2180110032"),
    chip(0x1017, "ConnectX-5", edr_adapter(3, 0x1018), {16, 35, 3006}, {2023, 7, 6},
         "MT_0000000010"),
    chip(0x1019, "ConnectX-5 Ex", edr_adapter(4, 0x101a), {16, 35, 3006}, {2023, 7, 6},
         "MT_0000000009"),
    chip(0x101b, "ConnectX-6", hdr_adapter(0x101c), {20, 39, 1002}, {2023, 11, 1}, "MT_0000000223"),
    chip(0x1021, "ConnectX-7", ndr_adapter(5), {28, 40, 1000}, {2024, 2, 4}, "MT_0000001120"),
    chip(0x1023, "ConnectX-8", ndr_adapter(6), {40, 44, 1036}, {2025, 2, 7}, "MT_0000001167"),
    chip(0x1025, "ConnectX-9", with_subsystem(0x0671, ndr_adapter(6)), {82, 48, 4222}, {2026, 2, 1},
         "MT_0000001658"),
    chip(0xa2d2, "BlueField", edr_adapter(4, 0xa2d3), {18, 33, 1048}, {2022, 4, 29},
         "MT_0000000175"),
    chip(0xa2d6, "BlueField-2", with_revision(1, hdr_adapter(0x101e)), {24, 40, 1000}, {2024, 2, 4},
         "MT_0000000543"),
    chip(0xa2dc, "BlueField-3", with_revision(1, ndr_adapter(5)), {32, 38, 3056}, {2023, 10, 1},
         "MT_0000000884"),
    chip(0xa2df, "BlueField-4", with_subsystem(0x2000, ndr_adapter(6)), {82, 48, 4238},
         {2026, 2, 1}, "MT_0000001875"),
    // As a virtual machine sees them. They have no virtual functions of their own.
    chip(0x1002, "ConnectX-2 Virtual Function", before_connectx3(0xb0, 2), {2, 9, 1000},
         {2011, 6, 9}, "MT_0D90110009"),
    chip(0x1004, "ConnectX-3 Virtual Function", without_functions(connectx3), {2, 42, 5000},
         {2017, 9, 5}, "MT_1090120019"),
    chip(0x1012, "Connect-IB Virtual Function", connect_ib(0), {10, 16, 1200}, {2017, 3, 16},
         "MT_1220110019"),
    chip(0x1014, "ConnectX-4 Virtual Function", edr_adapter(3, 0), {12, 28, 2006}, {2020, 9, 15},
         "MT_2180110032"),
    chip(0x1018, "ConnectX-5 Virtual Function", edr_adapter(3, 0), {16, 35, 3006}, {2023, 7, 6},
         "MT_0000000010"),
    chip(0x101a, "ConnectX-5 Ex Virtual Function", edr_adapter(4, 0), {16, 35, 3006}, {2023, 7, 6},
         "MT_0000000009"),
    chip(0x101c, "ConnectX-6 Virtual Function", hdr_adapter(0), {20, 41, 1000}, {2024, 4, 28},
         "MT_0000000223"),
    chip(0x101e, "mlx5Gen Virtual Function", ndr_adapter(5, 0), {28, 37, 1014}, {2023, 4, 27},
         "MT_0000000838"),
    chip(0xa2d3, "BlueField Virtual Function", edr_adapter(4, 0), {18, 33, 1048}, {2022, 4, 29},
         "MT_0000000175"),
    chip(aggregation_device_id, "Aggregation Node", aggregation_family, {31, 2012, 1024},
         {2023, 8, 9}, "MT_0000000579"),
};

constexpr std::array switch_models{
    chip(0xa87c, "InfiniScale", infiniscale, {5, 6, 0}, {2006, 1, 1}, unknown_board),
    chip(0xb924, "InfiniScale III", infiniscale3, {1, 0, 5}, {2008, 6, 2}, "MT_0060110001"),
    chip(0xbd36, "InfiniScale IV", infiniscale4, {7, 4, 3000}, {2013, 5, 13}, "MT_0D00110003"),
    // Voltaire gave its own ids to switches with those three chips.
    chip(0x5a05, "Voltaire SW-6IB4", infiniscale, {5, 6, 0}, {2006, 1, 1}, unknown_board),
    chip(0x5a06, "Voltaire ISR 9024", infiniscale3, {1, 0, 5}, {2008, 6, 2}, "MT_0060110001"),
    chip(0x5a31, "Voltaire ISR 9024D-M", infiniscale3, {1, 0, 5}, {2008, 6, 2}, "MT_0060110001"),
    chip(0x5a5a, "Voltaire 4036", infiniscale4, {7, 4, 3000}, {2013, 5, 13}, "MT_0D00110003"),
    chip(0xc738, "SwitchX", switch_family(0xa2, 4096, before_edr), {9, 4, 5110}, {2019, 2, 12},
         "MT_1010210021"),
    chip(0xcb20, "Switch-IB", switch_family(0xa0, 8192), {11, 2008, 3328}, {2021, 6, 28},
         "MT_1870110032"),
    chip(0xcf08, "Switch-IB 2", switch_family(0xa0, 8192), {15, 2010, 5108}, {2023, 1, 31},
         "MT_2630110032"),
    chip(0xd2f0, "Quantum", switch_family(0xa0, 8192), {27, 2010, 6102}, {2023, 5, 3},
         "MT_0000000063"),
    chip(0xd2f2, "Quantum-2", since_quantum2(), {31, 2012, 1024}, {2023, 8, 9}, "MT_0000000579"),
    chip(0xd2f4, "Quantum-3", since_quantum2(), {35, 2014, 2084}, {2025, 1, 14}, "MT_0000001115"),
};

bool is_in_table(std::uint16_t device_id) {
  return std::ranges::count(adapter_models, device_id, &DeviceModel::device_id) > 0 ||
         std::ranges::count(switch_models, device_id, &DeviceModel::device_id) > 0;
}

FirmwareVersion parse_version(std::string_view text) {
  std::array<std::uint16_t, 3> parts{};
  const char* at = text.data();
  const char* const end = at + text.size();
  for (std::uint16_t& part : parts) {
    const auto [next, error] = std::from_chars(at, end, part);
    const bool is_last = &part == &parts.back();
    if (error != std::errc{} || (is_last ? next != end : next == end || *next != '.')) {
      throw Error(
          fmt::format("a firmware version is three numbers below 65536, as in 28.41.1000, not {}",
                      excerpt(text)));
    }
    if (!is_last) at = next + 1;
  }
  return {parts[0], parts[1], parts[2]};
}

}  // namespace

Firmware changed_firmware(const Node& node, std::optional<std::string_view> version,
                          std::optional<std::string_view> board_id) {
  if (board_id && !may_name_board(*board_id)) {
    throw Error(
        fmt::format("a board id is up to 16 letters, digits, _ and -, as in MT_0000000970, not {}",
                    excerpt(*board_id)));
  }
  const DeviceModel& model = model_of(node);
  return {.version = version ? parse_version(*version) : model.firmware,
          .board_id = std::string(board_id.value_or(model.board_id))};
}

bool may_name_board(std::string_view text) {
  constexpr std::size_t psid_size = 16;
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  return !text.empty() && text.size() <= psid_size && std::ranges::all_of(text, is_plain);
}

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

std::vector<std::string> unknown_models(const Topology& topology) {
  std::map<std::uint16_t, std::vector<NodeId>> nodes_by_id;
  for (const NodeId id : topology.nodes()) {
    const std::uint16_t device_id = topology.node(id).device_id;
    if (device_id != 0 && !is_in_table(device_id)) nodes_by_id[device_id].push_back(id);
  }
  std::vector<std::string> sentences;
  sentences.reserve(nodes_by_id.size());
  for (const auto& [device_id, nodes] : nodes_by_id) {
    sentences.push_back(fmt::format(
        "device id {:#06x} is not a known chip, so the generic model stands in for it on {}, "
        "such as \"{}\"",
        device_id, counted(nodes.size(), "node"), topology.node(nodes[0]).id));
  }
  return sentences;
}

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
  const auto pick = [&](const auto& models, const DeviceModel* generic) -> const DeviceModel& {
    const auto* found = std::ranges::find(models, node.device_id, &DeviceModel::device_id);
    return found == models.end() ? *generic : *found;
  };
  const DeviceModel& model = node.is_switch() ? pick(switch_models, &generic_switch)
                                              : pick(adapter_models, &generic_adapter);
  return node.firmware ? with_firmware(model, *node.firmware) : model;
}

}  // namespace ibtwin::topology
