#include "sim/simulation/snapshot.hpp"

#include <fmt/core.h>

#include <boost/crc.hpp>
#include <nlohmann/json.hpp>

#include "sim/simulation/snapshot_format.hpp"
#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::simulation {
namespace {

/// Its keys are sorted, so its text does not depend on how a file was laid out.
using Saved = nlohmann::json;

// Each `saved` has a `load` that undoes it.

template <std::size_t Size>
Saved saved(const wire::Block<Size>& block) {
  return to_digits<std::uint8_t>(block.bytes);
}

template <std::size_t Size>
void load(const Saved& value, wire::Block<Size>& block) {
  const auto bytes = from_digits<std::uint8_t>(value.get<std::string>());
  if (bytes.size() != Size) throw Error("an attribute has the wrong length");
  std::ranges::copy(bytes, block.bytes.begin());
}

template <class Entry, Entry Blank>
Saved saved(const fabric::Table<Entry, Blank>& table) {
  return to_digits(table.written());
}

template <class Entry, Entry Blank>
void load(const Saved& value, fabric::Table<Entry, Blank>& table) {
  const auto entries = from_digits<Entry>(value.get<std::string>());
  table = {};
  table.reserve(entries.size());
  for (std::size_t index = 0; index < entries.size(); ++index) table.set(index, entries[index]);
}

/// As PortInfo's masks: widths, then base, extended, second extended and Mellanox's speeds.
Saved saved(Rates rates) {
  const wire::SpeedMasks speeds = wire::encode(rates.speeds);
  return {wire::encode(rates.widths), speeds.base, speeds.extended, speeds.extended2,
          speeds.mellanox};
}

Rates load_rates(const Saved& value) {
  const auto masks = value.get<std::array<unsigned, 5>>();
  const Rates rates{.widths = wire::decode_widths(masks[0]),
                    .speeds = wire::decode_speeds({masks[1], masks[2], masks[3], masks[4]})};
  if (rates.widths.empty()) throw Error("a port has no width");
  return rates;
}

Saved saved(const fabric::PortTables& tables) {
  return {{"p_keys", saved(tables.p_keys)},
          {"alias_guids", saved(tables.alias_guids)},
          {"sl_to_vl", saved(tables.sl_to_vl)},
          {"low_priority", saved(tables.low_priority)},
          {"high_priority", saved(tables.high_priority)}};
}

void load(const Saved& value, fabric::PortTables& tables) {
  load(value.at("p_keys"), tables.p_keys);
  load(value.at("alias_guids"), tables.alias_guids);
  load(value.at("sl_to_vl"), tables.sl_to_vl);
  load(value.at("low_priority"), tables.low_priority);
  load(value.at("high_priority"), tables.high_priority);
}

/// Most ports have the same tables, so each different set is written once.
struct SavedTables {
  std::size_t index_of(const fabric::PortTables& tables) {
    Saved value = saved(tables);
    const auto [place, is_new] = indices.try_emplace(value.dump(), list.size());
    if (is_new) list.push_back(std::move(value));
    return place->second;
  }

  Saved list = Saved::array();
  std::map<std::string, std::size_t> indices;
};

Saved saved(const fabric::Port& port, SavedTables& tables) {
  // No program outlives its fabric, and the built-in manager sets the bit anew.
  wire::SmpData info = port.info;
  info.set(wire::port_info::capability_mask,
           info.get(wire::port_info::capability_mask) & ~wire::capability::is_sm);
  Saved value{{"port_info", saved(info)},           {"plugged", port.plugged},
              {"supported", saved(port.supported)}, {"enabled", saved(port.enabled())},
              {"rate", name(port.rate())},          {"fec_enabled", port.fec.enabled},
              {"fec_active", port.fec.active},      {"tables", tables.index_of(port.tables())}};
  if (port.guid != Guid::none) value["guid"] = to_digits<Guid>({&port.guid, 1});
  for (const wire::CounterNames& each : wire::counter_names()) {
    if (const std::uint64_t total = port.counters[each.counter])
      value["counters"][each.saved] = total;
  }
  for (const auto& [attribute, counter, total] : port.baselines)
    value["baselines"].push_back({attribute, names_of(counter).saved, total});
  for (const auto& [key, data] : port.settings.entries)
    value["settings"].push_back({key.mgmt_class, key.attribute, key.index, saved(data)});
  return value;
}

const Saved& optional_member(const Saved& object, const char* key) {
  static const Saved nothing;
  return object.contains(key) ? object[key] : nothing;
}

fabric::Counter saved_counter(std::string_view name) {
  if (const auto counter = wire::find_counter(name)) return *counter;
  throw Error("there is no counter " + topology::excerpt(name));
}

void load_link(const Saved& value, fabric::Port& port) {
  const auto rate = parse_rate(value.at("rate").get<std::string>());
  if (!rate) throw Error("a port has an unknown rate");
  port.set_rate(*rate);
  port.set_supported(load_rates(value.at("supported")));
  if (port.supported.speeds.empty()) throw Error("a port supports no speed");
  port.set_enabled(load_rates(value.at("enabled")));
  value.at("plugged").get_to(port.plugged);
  value.at("fec_enabled").get_to(port.fec.enabled);
  value.at("fec_active").get_to(port.fec.active);
  load(value.at("port_info"), port.info);
}

void load(const Saved& value, fabric::Port& port) {
  load_link(value, port);
  port.guid = Guid::none;
  for (const Guid guid : from_digits<Guid>(value.value("guid", ""))) port.guid = guid;
  port.counters = {};
  for (const auto& total : optional_member(value, "counters").items())
    port.counters.add(saved_counter(total.key()), total.value().get<std::uint64_t>());
  port.baselines.clear();
  for (const Saved& each : optional_member(value, "baselines")) {
    port.baselines.push_back({each.at(0).get<wire::Attribute>(),
                              saved_counter(each.at(1).get<std::string>()),
                              each.at(2).get<std::uint64_t>()});
  }
  port.settings = {};
  for (const Saved& each : optional_member(value, "settings")) {
    fabric::Settings::Data data;
    load(each.at(3), data);
    port.settings.set({each.at(0).get<wire::MgmtClass>(), each.at(1).get<wire::Attribute>(),
                       each.at(2).get<std::uint32_t>()},
                      data);
  }
}

/// Without its ports. Its omissions are faults, and come back with those.
Saved saved(const fabric::Node& node, const topology::Node& described, fabric::Time now) {
  Saved value{{"node_info", saved(node.info)},
              {"led", node.led_lit},
              {"uptime_ms", (now - node.started) / std::chrono::milliseconds(1)}};
  // A program may write any bytes there, and JSON takes only UTF-8.
  if (node.description != described.description)
    value["description"] = to_digits<char>(node.description);
  if (!node.is_switch()) return value;
  value["switch_info"] = saved(node.switch_info);
  value["linear_table"] = saved(node.linear_table);
  value["multicast_table"] = saved(node.multicast_table);
  return value;
}

void load(const Saved& value, fabric::Node& node, fabric::Time now) {
  constexpr std::chrono::milliseconds longest_uptime = std::chrono::years(100);
  load(value.at("node_info"), node.info);
  value.at("led").get_to(node.led_lit);
  node.started = now - std::clamp(std::chrono::milliseconds(value.at("uptime_ms").get<long>()), {},
                                  longest_uptime);
  if (value.contains("description")) {
    const auto letters = from_digits<char>(value["description"].get<std::string>());
    node.description.assign(letters.begin(), letters.end());
  }
  if (!node.is_switch()) return;
  load(value.at("switch_info"), node.switch_info);
  load(value.at("linear_table"), node.linear_table);
  load(value.at("multicast_table"), node.multicast_table);
}

/// The rest of the fabric follows a link that is up without asking whether there is a cable.
void check_loaded_port(const fabric::Port& port) {
  const wire::PhysicalState physical = port.info.get(wire::port_info::physical_state);
  const bool claims_link = port.plugged || port.state() != wire::PortState::down ||
                           physical == wire::PhysicalState::link_up;
  if (port.state() < wire::PortState::down || port.state() > wire::PortState::active ||
      physical > wire::PhysicalState::link_up ||
      (claims_link && port.peer == fabric::PortId::none && port.number != PortNumber::management))
    throw Error("a port is in an impossible state");
}

void load_nodes(const Saved& state, fabric::Fabric& fabric) {
  const Saved& nodes = state.at("nodes");
  const Saved untouched = saved(fabric::PortTables());
  for (std::uint32_t id = 0; id < fabric.node_count(); ++id) {
    fabric::Node& node = fabric[NodeId{id}];
    load(nodes.at(id), node, fabric.clock().now());
    for (unsigned number = node.first_number(); number <= node.port_count; ++number) {
      const Saved& value = nodes[id].at("ports").at(number - node.first_number());
      fabric::Port& port = fabric[node.port(port_number(number))];
      load(value, port);
      check_loaded_port(port);
      // Tables that are as they start take no memory.
      const Saved& tables = state.at("port_tables").at(value.at("tables").get<std::size_t>());
      if (tables != untouched || saved(port.tables()) != untouched)
        load(tables, port.writable_tables());
    }
  }
}

/// Covers the nodes and cables too, but not their descriptions, which a node name map may replace.
std::string checksum_of(const Saved& state, const topology::Topology& topology) {
  std::string text = state.dump();
  for (const NodeId id : topology.nodes()) {
    const topology::Node& node = topology.node(id);
    text += fmt::format("\n{} {} {} {} {} {} {}", node.id, raw(node.type), raw(node.guid),
                        raw(node.system_image_guid), node.vendor_id, node.device_id,
                        node.enhanced_port0);
    for (unsigned number = node.is_switch() ? 0 : 1; number <= node.port_count(); ++number) {
      const topology::End peer = topology.peer({id, port_number(number)}).value_or(topology::End{});
      text += fmt::format(" {} {} {}:{}", raw(node.ports[number].guid),
                          name(node.ports[number].enabled.best()), raw(peer.node), raw(peer.port));
    }
  }
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:08x}", crc.checksum());
}

/// One element of each array a line, so that snapshots compare well.
std::string laid_out(const Saved& state, const std::string& checksum) {
  std::string text = fmt::format("{{\n\"checksum\": \"{}\"", checksum);
  for (const char* key : {"version", "seed"})
    text += fmt::format(",\n\"{}\": {}", key, state[key].dump());
  for (const char* key : {"faults", "port_tables", "nodes"}) {
    text += fmt::format(",\n\"{}\": [", key);
    const char* separator = "\n";
    for (const Saved& element : state[key])
      text.append(std::exchange(separator, ",\n")).append(element.dump());
    text += "\n]";
  }
  return text + "\n}";
}

/// Of the presets, only those that have given a node its table sizes still say anything.
topology::Topology as_it_is_now(topology::Topology topology, const fabric::Fabric& fabric) {
  topology::Presets& presets = topology.presets();
  presets.commands.clear();
  presets.tables.clear();
  std::erase_if(presets.ports, [&](const topology::PortPreset& preset) {
    return fabric[preset.port.node].model == &model_of(topology.node(preset.port.node));
  });
  for (topology::PortPreset& preset : presets.ports)
    preset = {preset.port, preset.settings, {}, {}};
  for (const NodeId id : topology.nodes()) {
    const fabric::Node& node = fabric[id];
    for (unsigned number = node.first_number(); number <= (node.is_switch() ? 0 : node.port_count);
         ++number) {
      const fabric::Port& port = fabric[node.port(port_number(number))];
      topology.set_address({id, port.number}, is_unicast(port.lid()) ? port.lid() : Lid::none,
                           port.info.get(wire::port_info::lmc));
    }
  }
  return topology;
}

/// The library writes and compares by recursion, so a deep value would exhaust the stack.
void check_depth(const Saved& value, unsigned room) {
  if (!value.is_structured()) return;
  if (room == 0) throw Error("its state is nested too deeply");
  for (const Saved& element : value) check_depth(element, room - 1);
}

}  // namespace

std::string write_snapshot(const topology::Topology& topology, const fabric::Fabric& fabric,
                           fabric::Time now, const SnapshotExtras& extras) {
  topology::Topology copy = as_it_is_now(topology, fabric);
  SavedTables tables;
  Saved state{{"version", snapshot_version},
              {"seed", extras.seed},
              {"faults", Saved::parse(extras.faults)}};
  for (const NodeId id : topology.nodes()) {
    const fabric::Node& node = fabric[id];
    Saved value = saved(node, topology.node(id), now);
    for (unsigned number = node.first_number(); number <= node.port_count; ++number)
      value["ports"].push_back(saved(fabric[node.port(port_number(number))], tables));
    state["nodes"].push_back(std::move(value));
  }
  state["port_tables"] = std::move(tables.list);
  copy.presets().state = laid_out(state, checksum_of(state, copy));
  return to_json(copy);
}

bool is_snapshot(const topology::Topology& topology) { return !topology.presets().state.empty(); }

SnapshotExtras restore_snapshot(fabric::Fabric& fabric, const topology::Topology& topology) {
  const std::string& file = topology.presets().state_file;
  const std::string place = file.empty() ? "" : file + ": ";
  if (!topology.presets().tables.empty())
    throw Error(place + "a snapshot has its own forwarding tables, and takes no others");
  std::uint64_t version = 0;
  std::string cause;
  try {
    Saved state = Saved::parse(topology.presets().state);
    if (!state.contains("version") || !state["version"].is_number_unsigned())
      throw Error("its state has no version");
    version = state["version"];
    if (version <= snapshot_version) {
      constexpr unsigned max_depth = 16;
      check_depth(state, max_depth);
      const std::string checksum = state.value("checksum", "");
      state.erase("checksum");
      if (checksum != checksum_of(state, topology))
        throw Error("its checksum does not fit its contents");
      load_nodes(state, fabric);
      return {.seed = state.at("seed"), .faults = state.at("faults").dump(), .version = version};
    }
  } catch (const Error& error) {
    cause = error.what();
  } catch (const Saved::exception&) {
    cause = "a value of its state is missing, or of the wrong type";
  }
  if (!cause.empty()) throw Error(place + "the snapshot is damaged or was edited: " + cause);
  throw Error(
      place +
      fmt::format("the snapshot has version {}, and this ibtwin reads up to {}; use a newer ibtwin",
                  version, snapshot_version));
}

}  // namespace ibtwin::simulation
