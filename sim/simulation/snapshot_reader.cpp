#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "sim/simulation/snapshot.hpp"
#include "sim/simulation/snapshot_format.hpp"
#include "sim/topology/formats/json/json_parts.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::simulation {
namespace {

using topology::json_array;
using topology::json_number;
using topology::json_text;
using topology::JsonObject;
using topology::JsonPart;
using topology::JsonValue;

/// As the checksum wants it. The strings of nodes and tables have nothing to escape.
void append_sorted(const JsonValue& value, std::string& text) {
  if (value.IsString()) {
    (text += '"').append(json_text(value, "")) += '"';
  } else if (value.IsArray()) {
    text += '[';
    for (const JsonValue& element : value.GetArray()) {
      if (&element != value.Begin()) text += ',';
      append_sorted(element, text);
    }
    text += ']';
  } else if (value.IsObject()) {
    std::vector<std::pair<std::string_view, const JsonValue*>> members;
    members.reserve(value.MemberCount());
    for (const auto& [name, member] : topology::json_members(value))
      members.emplace_back(json_text(name, ""), &member);
    std::ranges::sort(members);
    text += '{';
    for (const auto& [name, member] : members) {
      text.append(member == members[0].second ? "\"" : ",\"").append(name) += "\":";
      append_sorted(*member, text);
    }
    text += '}';
  } else if (value.IsBool()) {
    text += value.GetBool() ? "true" : "false";
  } else {
    text += fmt::format_int(json_number(value, "a value", 0, UINT64_MAX)).c_str();
  }
}

std::span<const JsonValue> tuple_of(std::size_t size, const JsonValue& value,
                                    std::string_view key) {
  if (json_array(value, key).size() != size)
    throw Error(fmt::format("\"{}\" must have {} values", key, size));
  return json_array(value, key);
}

template <class Number>
Number number_in(const JsonValue& value, std::string_view key) {
  const std::uint64_t max = UINT64_MAX >> (64 - 8 * sizeof(Number));
  return static_cast<Number>(json_number(value, key, 0, max));
}

Bytes bytes_at(const JsonObject& object, std::string_view key) {
  return from_hex(json_text(object[key], key));
}

template <std::size_t Size>
void load_block(const Bytes& bytes, wire::Block<Size>& block) {
  if (bytes.size() != Size) throw Error("an attribute has the wrong length");
  std::ranges::copy(bytes, block.bytes.begin());
}

template <class Entry, Entry Blank>
void load_table(const Bytes& bytes, std::size_t max_entries, fabric::Table<Entry, Blank>& table) {
  if (bytes.size() > max_entries * sizeof(Entry)) throw Error("a table is too long");
  table.assign(from_bytes<Entry>(bytes));
}

Rates rates_at(const JsonObject& port, std::string_view key) {
  const auto masks = tuple_of(5, port[key], key);
  const auto mask = [&](std::size_t index) { return number_in<unsigned>(masks[index], key); };
  const Rates rates{.widths = wire::decode_widths(mask(0)),
                    .speeds = wire::decode_speeds({mask(1), mask(2), mask(3), mask(4)})};
  if (rates.widths.empty()) throw Error("a port has no width");
  return rates;
}

fabric::Counter counter_named(std::string_view name) {
  if (const auto counter = wire::find_counter(name)) return *counter;
  throw Error("there is no counter " + topology::excerpt(name));
}

/// Changes what the object states, and leaves the rest as the port before had it.
void update_link(const JsonObject& port, SavedLink& link) {
  if (port.has("port_info")) load_block(bytes_at(port, "port_info"), link.info);
  if (port.has("plugged")) link.plugged = port.flag("plugged");
  if (port.has("supported")) link.supported = rates_at(port, "supported");
  if (port.has("enabled")) link.enabled = rates_at(port, "enabled");
  if (port.has("rate")) {
    const auto rate = parse_rate(port.text("rate"));
    if (!rate) throw Error("a port has an unknown rate");
    link.rate = *rate;
  }
  if (port.has("fec_enabled")) {
    std::ranges::transform(tuple_of(link.fec.enabled.size(), port["fec_enabled"], "fec_enabled"),
                           link.fec.enabled.begin(), [](const JsonValue& mask) {
                             return number_in<std::uint16_t>(mask, "fec_enabled");
                           });
  }
  if (port.has("fec_active"))
    link.fec.active = number_in<wire::FecMode>(port["fec_active"], "fec_active");
  if (port.has("tables")) link.tables = port.number("tables", 0, UINT32_MAX);
  if (link.supported.speeds.empty() || link.enabled.widths.empty())
    throw Error("a port has no rates");
}

void load_counters_and_settings(const JsonObject& saved, fabric::Port& port) {
  port.counters = {};
  for (const auto& [name, total] : saved.values("counters"))
    port.counters.add(counter_named(name), total);
  port.baselines.clear();
  for (const JsonValue& each : saved.array("baselines")) {
    const auto parts = tuple_of(3, each, "baselines");
    port.baselines.push_back({number_in<wire::Attribute>(parts[0], "baselines"),
                              counter_named(json_text(parts[1], "baselines")),
                              number_in<std::uint64_t>(parts[2], "baselines")});
  }
  port.settings = {};
  for (const JsonValue& each : saved.array("settings")) {
    const auto parts = tuple_of(4, each, "settings");
    fabric::Settings::Data data;
    load_block(from_hex(json_text(parts[3], "settings")), data);
    port.settings.set({number_in<wire::MgmtClass>(parts[0], "settings"),
                       number_in<wire::Attribute>(parts[1], "settings"),
                       number_in<std::uint32_t>(parts[2], "settings")},
                      data);
  }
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

/// Reads one node at a time. Version 1 differs in that its tables are not packed, and in that it
/// states every value of every port.
class SnapshotReader {
 public:
  SnapshotReader(fabric::Fabric& fabric, const topology::Topology& topology)
      : fabric_(fabric), topology_(topology) {}

  std::uint64_t read_version() {
    const std::string& state = topology_.presets().state;
    if (state.starts_with('{')) members_ = members_of(JsonPart{{"state"}, state});
    if (!members_.contains("version") || !parser_.parse(member("version")).IsUint64())
      throw Error("its state has no version");
    return version_ = parser_.parse(member("version")).GetUint64();
  }

  SnapshotExtras read() {
    const SnapshotExtras extras{
        .seed = json_number(parser_.parse(member("seed")), "seed", 0, UINT64_MAX),
        .faults = sorted_faults(),
        .version = version_};
    std::string port_tables;
    for_each_element("port_tables", [&](const JsonValue& value) {
      if (!port_tables.empty()) port_tables += ',';
      append_sorted(value, port_tables);
      load_port_tables(value);
    });
    Checksum checksum;
    checksum.add(R"({"faults":)" + extras.faults + R"(,"nodes":[)");
    std::uint32_t count = 0;
    std::string text;
    for_each_element("nodes", [&](const JsonValue& value) {
      if (count == fabric_.node_count()) throw Error("it has more nodes than its topology");
      load_node(value, fabric_[NodeId{count}]);
      text = count++ == 0 ? "" : ",";
      append_sorted(value, text);
      checksum.add(text);
    });
    if (count < fabric_.node_count()) throw Error("it has fewer nodes than its topology");
    checksum.add(fmt::format(R"(],"port_tables":[{}],"seed":{},"version":{}}})", port_tables,
                             extras.seed, version_));
    constexpr std::size_t known_keys = 6;
    if (std::move(checksum).finish(topology_) !=
            json_text(parser_.parse(member("checksum")), "checksum") ||
        members_.size() != known_keys)
      throw Error("its checksum does not fit its contents");
    return extras;
  }

 private:
  [[nodiscard]] JsonPart member(const std::string& key) const {
    if (!members_.contains(key)) throw Error(fmt::format("\"{}\" is missing", key));
    return members_.at(key);
  }

  void for_each_element(const std::string& key,
                        const std::function<void(const JsonValue&)>& visit) {
    if (!member(key).text.starts_with('['))
      throw Error(fmt::format("\"{}\" must be an array", key));
    for_each_part(member(key), [&](JsonPart part) { visit(parser_.parse(part)); });
  }

  std::string sorted_faults() {
    json_array(parser_.parse(member("faults")), "faults");
    const auto faults = nlohmann::json::parse(member("faults").text, nullptr, false);
    if (faults.is_discarded()) throw Error("its faults are no valid JSON");
    return faults.dump();
  }

  /// A small file could otherwise ask for any amount of memory.
  void charge(std::size_t bytes) {
    table_bytes_ += bytes;
    if (table_bytes_ > max_table_bytes)
      throw Error(fmt::format("its tables pass the limit of {} MiB", max_table_bytes >> 20U));
  }

  void load_port_tables(const JsonValue& value) {
    if (port_tables_.size() == topology::max_total_ports) throw Error("it has too many tables");
    const JsonObject saved(value,
                           {"p_keys", "alias_guids", "sl_to_vl", "low_priority", "high_priority"});
    fabric::PortTables& tables = port_tables_.emplace_back();
    load_table(bytes_at(saved, "p_keys"), UINT16_MAX, tables.p_keys);
    load_table(bytes_at(saved, "alias_guids"), 256, tables.alias_guids);
    load_table(bytes_at(saved, "sl_to_vl"), 256, tables.sl_to_vl);
    load_block(bytes_at(saved, "low_priority"), tables.low_priority);
    load_block(bytes_at(saved, "high_priority"), tables.high_priority);
  }

  template <class Entry, Entry Blank>
  void load_forwarding(const Bytes& saved, std::size_t max_entries,
                       fabric::Table<Entry, Blank>& table) {
    load_table(version_ == 1 ? saved : unpack(saved, max_entries * sizeof(Entry)), max_entries,
               table);
    charge(table.written().size_bytes());
  }

  void load_node(const JsonValue& value, fabric::Node& node) {
    constexpr std::chrono::milliseconds longest_uptime = std::chrono::years(100);
    const JsonObject saved(value, {"node_info", "led", "uptime_ms", "ports", "switch_info",
                                   "linear_table", "multicast_table", "description"});
    load_block(bytes_at(saved, "node_info"), node.info);
    node.led_lit = saved.flag("led");
    const std::chrono::milliseconds uptime(
        json_number(saved["uptime_ms"], "uptime_ms", 0, INT64_MAX));
    node.started = fabric_.clock().now() - std::min(uptime, longest_uptime);
    if (saved.has("description")) {
      const Bytes letters = bytes_at(saved, "description");
      if (letters.size() > topology::max_description) throw Error("a description is too long");
      node.description.assign(letters.begin(), letters.end());
    }
    if (node.is_switch()) {
      constexpr unsigned unicast_lids = raw(Lid::first_multicast);
      load_block(bytes_at(saved, "switch_info"), node.switch_info);
      load_forwarding(bytes_at(saved, "linear_table"), unicast_lids, node.linear_table);
      load_forwarding(bytes_at(saved, "multicast_table"),
                      node.multicast_index(0x1'0000 - unicast_lids, 0), node.multicast_table);
    }
    SavedLink link;
    const std::vector<fabric::PortId> ports = node.ports();
    const JsonValue* next = tuple_of(ports.size(), saved["ports"], "ports").data();
    for (const fabric::PortId id : ports) load_port(*next++, link, fabric_[id]);
  }

  void load_port(const JsonValue& value, SavedLink& link, fabric::Port& port) {
    const JsonObject saved(
        value, {"port_info", "plugged", "supported", "enabled", "rate", "fec_enabled", "fec_active",
                "tables", "guid", "counters", "baselines", "settings"});
    update_link(saved, link);
    port.set_rate(link.rate);
    port.set_supported(link.supported);
    port.set_enabled(link.enabled);
    port.info = link.info;
    port.plugged = link.plugged;
    port.fec = link.fec;
    port.guid = Guid::none;
    if (saved.has("guid")) {
      for (const Guid guid : from_bytes<Guid>(bytes_at(saved, "guid"))) port.guid = guid;
    }
    load_counters_and_settings(saved, port);
    check_loaded_port(port);

    if (link.tables >= port_tables_.size()) throw Error("a port's tables are missing");
    const fabric::PortTables& tables = port_tables_[link.tables];
    // Tables that are as they start take no memory.
    if (port.tables() == tables) return;
    charge(tables.p_keys.written().size_bytes() + tables.alias_guids.written().size_bytes() +
           tables.sl_to_vl.written().size_bytes());
    port.writable_tables() = tables;
  }

  fabric::Fabric& fabric_;
  const topology::Topology& topology_;
  std::map<std::string, JsonPart> members_;
  topology::JsonParser parser_;
  std::uint64_t version_ = 0;
  std::vector<fabric::PortTables> port_tables_;
  std::size_t table_bytes_ = 0;
};

}  // namespace

bool is_snapshot(const topology::Topology& topology) { return !topology.presets().state.empty(); }

SnapshotExtras restore_snapshot(fabric::Fabric& fabric, const topology::Topology& topology) {
  const std::string& file = topology.presets().state_file;
  const std::string place = file.empty() ? "" : file + ": ";
  if (!topology.presets().tables.empty())
    throw Error(place + "a snapshot has its own forwarding tables, and takes no others");
  std::uint64_t version = 0;
  try {
    SnapshotReader reader(fabric, topology);
    version = reader.read_version();
    if (version <= snapshot_version) return reader.read();
  } catch (const Error& error) {
    throw Error(place + "the snapshot is damaged or was edited: " + error.what());
  }
  throw Error(
      place +
      fmt::format("the snapshot has version {}, and this ibtwin reads up to {}; use a newer ibtwin",
                  version, snapshot_version));
}

}  // namespace ibtwin::simulation
