#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "sim/simulation/snapshot.hpp"
#include "sim/simulation/snapshot_format.hpp"
#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/text/encoding.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::simulation {
namespace {

/// Its keys are sorted, as the checksum wants them.
using Saved = nlohmann::json;

template <class Entry, Entry Blank>
Bytes bytes_of(const fabric::Table<Entry, Blank>& table) {
  return to_bytes(table.written());
}

/// As PortInfo's masks: widths, then base, extended, second extended and Mellanox's speeds.
Saved saved(Rates rates) {
  const wire::SpeedMasks speeds = wire::encode(rates.speeds);
  return {wire::encode(rates.widths), speeds.base, speeds.extended, speeds.extended2,
          speeds.mellanox};
}

/// Most ports have the same tables, so each different set is written once.
class SavedTables {
 public:
  std::size_t index_of(const fabric::PortTables& tables) {
    if (latest_ != nullptr && *latest_ == tables) return latest_index_;
    std::string text = fmt::format(
        R"({{"alias_guids":"{}","high_priority":"{}","low_priority":"{}","p_keys":"{}","sl_to_vl":"{}"}})",
        to_hex(bytes_of(tables.alias_guids)), to_hex(tables.high_priority.bytes),
        to_hex(tables.low_priority.bytes), to_hex(bytes_of(tables.p_keys)),
        to_hex(bytes_of(tables.sl_to_vl)));
    const auto [place, is_new] = indices_.try_emplace(std::move(text), texts.size());
    if (is_new) texts.emplace_back(place->first);
    latest_ = &tables;
    return latest_index_ = place->second;
  }

  std::vector<std::string_view> texts;

 private:
  std::unordered_map<std::string, std::size_t> indices_;
  const fabric::PortTables* latest_ = nullptr;
  std::size_t latest_index_ = 0;
};

SavedLink link_of(const fabric::Port& port, SavedTables& tables) {
  // No program outlives its fabric, and the built-in manager sets the bit anew.
  wire::SmpData info = port.info;
  info.set(wire::port_info::capability_mask,
           info.get(wire::port_info::capability_mask) & ~wire::capability::is_sm);
  return {info,
          port.plugged,
          port.supported,
          port.enabled(),
          port.rate(),
          port.fec,
          tables.index_of(port.tables())};
}

/// Leaves out what is the same in `before`.
Saved saved(const fabric::Port& port, const SavedLink& link,
            const std::optional<SavedLink>& before) {
  const auto differs = [&](auto SavedLink::*member) {
    return !before || (*before).*member != link.*member;
  };
  Saved value = Saved::object();
  if (differs(&SavedLink::info)) value["port_info"] = to_hex(link.info.bytes);
  if (differs(&SavedLink::plugged)) value["plugged"] = link.plugged;
  if (differs(&SavedLink::supported)) value["supported"] = saved(link.supported);
  if (differs(&SavedLink::enabled)) value["enabled"] = saved(link.enabled);
  if (differs(&SavedLink::rate)) value["rate"] = name(link.rate);
  if (differs(&SavedLink::tables)) value["tables"] = link.tables;
  if (differs(&SavedLink::fec)) {
    value["fec_enabled"] = link.fec.enabled;
    value["fec_active"] = link.fec.active;
  }
  if (port.guid != Guid::none) value["guid"] = to_hex(to_bytes<Guid>({&port.guid, 1}));
  for (const fabric::Counter counter : port.counters.moved())
    value["counters"][names_of(counter).saved] = port.counters[counter];
  for (const auto& [attribute, counter, total] : port.baselines)
    value["baselines"].push_back({attribute, names_of(counter).saved, total});
  for (const auto& [key, data] : port.settings.entries)
    value["settings"].push_back({key.mgmt_class, key.attribute, key.index, to_hex(data.bytes)});
  return value;
}

/// Its omissions are faults, and come back with those.
Saved saved(const fabric::Fabric& fabric, NodeId id, const topology::Node& described,
            fabric::Time now, SavedTables& tables) {
  const fabric::Node& node = fabric[id];
  Saved value;
  value["node_info"] = to_hex(node.info.bytes);
  value["led"] = node.led_lit;
  value["uptime_ms"] = (now - node.started) / std::chrono::milliseconds(1);
  // A program may write any bytes there, and JSON takes only UTF-8.
  if (node.description != described.description)
    value["description"] = to_hex(to_bytes<char>(node.description));
  if (node.is_switch()) {
    value["switch_info"] = to_hex(node.switch_info.bytes);
    value["linear_table"] = to_hex(pack(bytes_of(node.linear_table)));
    value["multicast_table"] = to_hex(pack(bytes_of(node.multicast_table)));
  }
  Saved& ports = value["ports"];
  std::optional<SavedLink> before;
  for (const fabric::PortId port : node.ports()) {
    const SavedLink link = link_of(fabric[port], tables);
    ports.push_back(saved(fabric[port], link, before));
    before = link;
  }
  return value;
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

void check_limit(std::string_view what, std::size_t size, std::size_t limit) {
  if (size <= limit) return;
  throw Error(fmt::format("{} would pass a snapshot's limit of {} MiB", what, limit >> 20U));
}

void check_table_limit(const topology::Topology& topology, const fabric::Fabric& fabric) {
  std::size_t bytes = 0;
  for (const NodeId id : topology.nodes()) {
    bytes += fabric[id].linear_table.written().size_bytes() +
             fabric[id].multicast_table.written().size_bytes();
  }
  check_limit("the forwarding tables", bytes, max_table_bytes);
}

/// Writes the members of "state" in the order of their keys, and one element of an array a line, so
/// that snapshots compare well. The checksum sees all but the line ends.
class StateWriter {
 public:
  explicit StateWriter(std::string start) : text_(std::move(start) + ",\n\"state\": ") {}

  void add(std::string_view part) {
    checksum_.add(part);
    text_ += part;
    check_limit("the file", text_.size(), topology::max_file_size);
  }

  void add_element(std::string_view element) {
    check_limit("one entry", element.size(), topology::max_json_part);
    if (!text_.ends_with('[')) add(",");
    text_ += '\n';
    add(element);
  }

  void end_array(std::string_view next) {
    text_ += '\n';
    add("],");
    text_ += '\n';
    add(next);
  }

  std::string finish(const topology::Topology& topology) && {
    checksum_.add("}");
    text_ += fmt::format(",\n\"checksum\":\"{}\"\n}}\n}}\n", std::move(checksum_).finish(topology));
    return std::move(text_);
  }

 private:
  std::string text_;
  Checksum checksum_;
};

}  // namespace

std::string write_snapshot(const topology::Topology& topology, const fabric::Fabric& fabric,
                           fabric::Time now, const SnapshotExtras& extras) {
  check_table_limit(topology, fabric);
  // They are read as one entry, which has grown by a line end for each.
  check_limit("the faults", extras.faults.size(), topology::max_json_part / 2);
  const topology::Topology copy = as_it_is_now(topology, fabric);
  StateWriter state(json_before_state(copy));
  state.add(R"({"faults":[)");
  for (const Saved& fault : Saved::parse(extras.faults)) state.add_element(fault.dump());
  state.end_array(R"("nodes":[)");
  SavedTables tables;
  for (const NodeId id : topology.nodes())
    state.add_element(saved(fabric, id, topology.node(id), now, tables).dump());
  state.end_array(R"("port_tables":[)");
  for (const std::string_view text : tables.texts) state.add_element(text);
  state.end_array(fmt::format(R"("seed":{},"version":{})", extras.seed, snapshot_version));
  return std::move(state).finish(copy);
}

}  // namespace ibtwin::simulation
