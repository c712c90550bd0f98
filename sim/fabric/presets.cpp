#include "sim/fabric/presets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <tuple>

#include "sim/topology/presets.hpp"

namespace ibtwin::fabric {
namespace {

enum class PresetIn : std::uint8_t { port_info, node_info, switch_info };

struct PresetField {
  std::string_view name;
  wire::Bits bits;
  /// Where this is not 0, a stated 0 means that the node did not say.
  std::uint64_t max = 0;
  PresetIn attribute = PresetIn::port_info;
};

constexpr auto preset_fields = [] {
  using namespace wire::port_info;
  namespace node = wire::node_info;
  namespace chip = wire::switch_info;
  // The codes of 4096 bytes and of 15 lanes.
  constexpr unsigned last_code = 5;
  constexpr unsigned max_p_keys = 1024;
  constexpr unsigned unicast_lids = raw(Lid::first_multicast);
  return std::to_array<PresetField>({
      {"MTUCap", mtu_cap, last_code},
      {"NeighborMTU", neighbor_mtu, last_code},
      {"VLCap", vl_cap, last_code},
      {"OperationalVLs", operational_vls, last_code},
      {"VLHighLimit", vl_high_limit},
      {"HOQLife", hoq_life},
      {"VLStallCount", vl_stall_count},
      {"PartitionEnforcementInbound", enforce_inbound},
      {"PartitionEnforcementOutbound", enforce_outbound},
      {"FilterRawInbound", filter_raw_inbound},
      {"FilterRawOutbound", filter_raw_outbound},
      {"LocalPhyErrors", local_phy_errors},
      {"OverrunErrors", overrun_errors},
      {"GidPrefix", gid_prefix, UINT64_MAX},
      {"MasterSMLID", sm_lid},
      {"MasterSMSL", sm_sl},
      {"SubnetTimeOut", subnet_timeout},
      {"RespTimeValue", response_time},
      {"GUIDCap", guid_cap, UINT8_MAX},
      {"M_KeyViolations", m_key_violations},
      {"P_KeyViolations", p_key_violations},
      {"Q_KeyViolations", q_key_violations},
      {"Revision", node::revision, 0, PresetIn::node_info},
      {"PartitionCap", node::partition_cap, max_p_keys, PresetIn::node_info},
      {"LinearFDBCap", chip::linear_cap, unicast_lids, PresetIn::switch_info},
      {"MulticastFDBCap", chip::multicast_cap, 0x1'0000 - unicast_lids, PresetIn::switch_info},
      {"LifeTimeValue", chip::life_time, 0, PresetIn::switch_info},
      {"PartitionEnforcementCap", chip::partition_enforcement_cap, max_p_keys,
       PresetIn::switch_info},
  });
}();

/// The agents take the sizes of tables from a node's model, so a node whose file states others
/// needs a model of its own. Like the built-in ones, these never change and last for ever.
const topology::DeviceModel* model_as_reported(const Node& node) {
  topology::DeviceModel model = *node.model;
  model.revision = node.info.get(wire::node_info::revision);
  model.p_keys = node.info.get(wire::node_info::partition_cap);
  if (node.is_switch()) {
    model.linear_entries = node.switch_info.get(wire::switch_info::linear_cap);
    model.multicast_entries = node.switch_info.get(wire::switch_info::multicast_cap);
    model.external_port_p_keys = node.switch_info.get(wire::switch_info::partition_enforcement_cap);
  }
  const std::tuple key(node.model, model.revision, model.p_keys, model.linear_entries,
                       model.multicast_entries, model.external_port_p_keys);
  static std::mutex guard;
  static std::map<std::remove_const_t<decltype(key)>, topology::DeviceModel> variants;
  const std::scoped_lock lock(guard);
  return &variants.try_emplace(key, model).first->second;
}

void apply_settings(Node& node, Port& port, const topology::NamedValues& settings) {
  bool changes_node = false;
  for (const auto& [name, value] : settings) {
    const auto* field = std::ranges::find(preset_fields, name, &PresetField::name);
    if (field == preset_fields.end()) throw Error(fmt::format("there is no setting {}", name));
    if (value > (field->max != 0 ? field->max : field->bits.max())) {
      throw Error(fmt::format("{} cannot be {}", name, value));
    }
    if (value == 0 && field->max != 0) continue;
    const std::array attributes{&port.info, &node.info, &node.switch_info};
    attributes[raw(field->attribute)]->set_bits(field->bits, value);
    changes_node = changes_node || field->attribute != PresetIn::port_info;
  }
  if (settings.contains("MTUCap") || settings.contains("VLCap")) port.reports_no_link = false;
  if (changes_node) node.model = model_as_reported(node);
  // A file may lower a capability and say nothing of what is in use.
  using namespace wire::port_info;
  port.info.set(operational_vls, std::min(port.info.get(operational_vls), port.info.get(vl_cap)));
  port.info.set(neighbor_mtu, std::min(port.info.get(neighbor_mtu), port.info.get(mtu_cap)));
}

/// Why apply_settings does not use that setting as it stands, or empty.
std::string_view why_ignored(const topology::Node& node, const topology::NamedValues& settings,
                             const PresetField& field, std::uint64_t value) {
  const auto exceeds = [&](std::string_view cap, std::uint64_t of_model) {
    const auto stated = settings.find(cap);
    return value > (stated == settings.end() || stated->second == 0 ? of_model : stated->second);
  };
  if (value == 0 && field.max != 0) return "of 0 is ignored, and the device model's value stays";
  if (field.attribute == PresetIn::switch_info && !node.is_switch())
    return "is ignored, since only switches have it";
  if (field.name == "OperationalVLs" && exceeds("VLCap", raw(model_of(node).virtual_lanes)))
    return "is lowered to the port's VLCap";
  if (field.name == "NeighborMTU" && exceeds("MTUCap", raw(model_of(node).mtu)))
    return "is lowered to the port's MTUCap";
  return {};
}

void apply_port_preset(Fabric& fabric, const topology::PortPreset& preset) {
  Node& node = fabric[preset.port.node];
  Port& port = fabric[node.port(preset.port.port)];
  apply_settings(node, port, preset.settings);
  for (const auto& [name, value] : preset.counters) {
    const auto counter = wire::find_counter(name);
    if (!counter) throw Error(fmt::format("there is no counter {}", name));
    port.counters.add(*counter, value);
  }
  const bool is_external = node.is_switch() && port.number != PortNumber::management;
  const unsigned room = is_external ? node.model->external_port_p_keys : node.model->p_keys;
  if (preset.p_keys.size() > room) {
    throw Error(fmt::format("{} P_Keys do not fit its table of {}", preset.p_keys.size(), room));
  }
  for (std::size_t index = 0; index < preset.p_keys.size(); ++index) {
    // Most tables are as they start, and then take no memory.
    if (port.tables().p_keys[index] == preset.p_keys[index]) continue;
    port.writable_tables().p_keys.set(index, preset.p_keys[index]);
  }
}

void apply_table(Node& node, const std::vector<PortNumber>& exits) {
  if (exits.empty()) return;
  if (exits.size() > node.model->linear_entries) {
    throw Error(fmt::format("LID {} does not fit its table of {}", exits.size() - 1,
                            node.model->linear_entries));
  }
  node.linear_table.reserve(exits.size());
  for (std::size_t lid = 0; lid < exits.size(); ++lid) node.linear_table.set(lid, exits[lid]);
  node.switch_info.set(wire::switch_info::linear_top, static_cast<Lid>(exits.size() - 1));
}

}  // namespace

void apply_presets(Fabric& fabric, const topology::Topology& topology) {
  topology::End at;
  try {
    for (const topology::PortPreset& preset : topology.presets().ports) {
      at = preset.port;
      apply_port_preset(fabric, preset);
    }
    for (const topology::ForwardingTable& table : topology.presets().tables) {
      at = {table.node, PortNumber::management};
      apply_table(fabric[table.node], table.exits);
    }
  } catch (const Error& error) {
    throw Error(
        fmt::format("\"{}\" port {}: {}", topology.node(at.node).id, raw(at.port), error.what()));
  }
}

std::vector<std::string> ignored_presets(const topology::Topology& topology) {
  std::map<std::string, std::vector<topology::End>> ports_by_cause;
  for (const topology::PortPreset& preset : topology.presets().ports) {
    for (const auto& [name, value] : preset.settings) {
      const auto* field = std::ranges::find(preset_fields, name, &PresetField::name);
      if (field == preset_fields.end()) continue;
      const std::string_view why =
          why_ignored(topology.node(preset.port.node), preset.settings, *field, value);
      if (!why.empty()) ports_by_cause[fmt::format("{} {}", name, why)].push_back(preset.port);
    }
  }
  std::vector<std::string> sentences;
  sentences.reserve(ports_by_cause.size());
  for (const auto& [cause, ports] : ports_by_cause) {
    sentences.push_back(
        fmt::format("\"{}\" port {}{}: {}", topology.node(ports[0].node).id, raw(ports[0].port),
                    ports.size() > 1 ? fmt::format(" and {} more", ports.size() - 1) : "", cause));
  }
  return sentences;
}

bool has_preset_tables(const topology::Topology& topology) {
  return !topology.presets().tables.empty();
}

}  // namespace ibtwin::fabric
