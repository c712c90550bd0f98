#include <fmt/format.h>

#include <algorithm>
#include <bitset>

#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/json/json_names.hpp"
#include "sim/topology/formats/json/json_parts.hpp"
#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::topology {
namespace {

template <class All>
auto json_choice(const JsonValue& value, std::string_view what, const All& all) {
  for (const auto member : all) {
    if (same_in_any_case(json_name(member), json_text(value, what))) return member;
  }
  std::string words;
  for (const auto member : all) words.append(words.empty() ? "" : ", ").append(json_name(member));
  throw Error(fmt::format("\"{}\" must be one of {}, not {}", what, words,
                          excerpt(json_text(value, what))));
}

Guid json_guid(const JsonObject& object, std::string_view key) {
  const auto guid = parse_hex(json_text(object[key], key));
  if (!guid) throw Error(fmt::format("{} is not a GUID", excerpt(object.text(key))));
  return Guid{*guid};
}

unsigned json_port_number(const JsonObject& object, const Node& node) {
  return object.number("port", node.is_switch() ? 0 : 1, node.port_count());
}

Rate json_rate(const std::string& text) {
  const auto rate = parse_rate(text);
  if (!rate) fail_unknown_rate(text);
  return *rate;
}

Firmware json_firmware(const JsonObject& object) {
  const std::span<const JsonValue> parts = object.array("version");
  if (parts.size() != 3) throw Error(R"(a firmware's "version" is an array of three numbers)");
  const auto part = [&](std::size_t index) {
    return static_cast<unsigned>(json_number(parts[index], "version", 0, UINT32_MAX));
  };
  return {{part(0), part(1), part(2)}, object.text("board_id")};
}

void read_json_port(const JsonObject& object, Port& port) {
  if (object.has("guid")) port.guid = json_guid(object, "guid");
  port.lid = port_lid(object.number_or_0("lid", UINT16_MAX));
  port.lmc = object.number_or_0("lmc", max_lmc);
  port.is_ethernet = object.flag("ethernet");
  if (object.has("rate")) port.enabled = Rates::up_to(json_rate(object.text("rate")));
  if (object.has("cable_limit")) port.cable_limit = json_rate(object.text("cable_limit"));
  if (object.has("widths")) port.enabled.widths = {};
  if (object.has("speeds")) port.enabled.speeds = {};
  for (const JsonValue& word : object.array("widths"))
    port.enabled.widths.insert(json_choice(word, "widths", json_widths));
  for (const JsonValue& word : object.array("speeds"))
    port.enabled.speeds.insert(json_choice(word, "speeds", json_speeds));
}

void read_json_host_settings(const JsonObject& object, Node& node) {
  if (object.has("device_name")) node.device_name = object.text("device_name");
  if (object.has("numa_node")) node.numa_node = object.number("numa_node", 0, max_numa_node);
  for (const JsonValue& element : object.array("virtual_functions")) {
    const JsonObject stated(element, {"node_guid", "port_guid", "down"});
    set_virtual_function_count(node, node.virtual_functions.size() + 1);
    VirtualFunction& function = node.virtual_functions.back();
    if (stated.has("node_guid")) function.node_guid = json_guid(stated, "node_guid");
    if (stated.has("port_guid")) function.port_guid = json_guid(stated, "port_guid");
    function.is_down = stated.flag("down");
  }
}

void read_json_node(const JsonValue& value, Topology& topology) {
  const JsonObject object(
      value, {"id", "type", "description", "guid", "system_image_guid", "vendor_id", "device_id",
              "enhanced_port0", "smi_device", "firmware", "device_name", "numa_node",
              "virtual_functions", "port_count", "ports"});
  Node node{.type = json_choice(object["type"], "type", json_types),
            .id = object.text("id"),
            .description = object.text(object.has("description") ? "description" : "id"),
            .guid = json_guid(object, "guid"),
            .system_image_guid =
                json_guid(object, object.has("system_image_guid") ? "system_image_guid" : "guid"),
            .vendor_id = object.number_or_0("vendor_id", 0xff'ffff),
            .device_id = static_cast<std::uint16_t>(object.number_or_0("device_id", UINT16_MAX)),
            .enhanced_port0 = object.flag("enhanced_port0"),
            .smi_device = object.has("smi_device") ? object.text("smi_device") : "",
            .ports = std::vector<Port>(object.number("port_count", 1, max_ports) + 1)};
  if (object.has("firmware"))
    node.firmware = json_firmware({object["firmware"], {"version", "board_id"}});
  read_json_host_settings(object, node);
  number_ports(node);
  std::bitset<max_ports + 1> seen;
  for (const JsonValue& element : object.array("ports")) {
    const JsonObject port(element, {"port", "guid", "lid", "lmc", "rate", "widths", "speeds",
                                    "cable_limit", "ethernet"});
    const unsigned number = json_port_number(port, node);
    if (seen[number]) throw Error(fmt::format("port {} is listed twice", number));
    seen.set(number);
    read_json_port(port, node.ports[number]);
  }
  topology.add(std::move(node));
}

NodeId json_node(const std::string& id, const Topology& topology) {
  const auto node = topology.find(id);
  if (!node) throw Error(fmt::format("there is no node \"{}\"", id));
  return *node;
}

End json_end(const JsonObject& object, const Topology& topology) {
  const NodeId node = json_node(object.text("node"), topology);
  return {node, port_number(json_port_number(object, topology.node(node)))};
}

void read_json_link(const JsonValue& value, Topology& topology) {
  if (!value.IsArray() || value.Size() != 2) throw Error("a link is an array of its two ends");
  topology.connect(json_end({value[0], {"node", "port"}}, topology),
                   json_end({value[1], {"node", "port"}}, topology));
}

void read_json_command(const JsonValue& value, Topology& topology) {
  const JsonObject object(value, {"place", "text"});
  topology.presets().commands.push_back({object.text("place"), object.text("text")});
}

void read_json_alias(const JsonValue& value, Topology& topology) {
  const JsonObject object(value, {"node", "port", "name"});
  if (!topology.presets().aliases.emplace(object.text("name"), json_end(object, topology)).second) {
    throw Error(fmt::format("the alias \"{}\" is already defined", object.text("name")));
  }
}

void read_json_preset(const JsonValue& value, Topology& topology) {
  const JsonObject object(value, {"node", "port", "settings", "counters", "p_keys"});
  PortPreset preset{json_end(object, topology), object.values("settings"),
                    object.values("counters")};
  for (const JsonValue& key : object.array("p_keys")) {
    preset.p_keys.push_back(static_cast<PKey>(json_number(key, "p_keys", 0, UINT16_MAX)));
  }
  topology.presets().ports.push_back(std::move(preset));
}

void read_json_table(const JsonValue& value, Topology& topology) {
  const JsonObject object(value, {"node", "exits"});
  ForwardingTable table{json_node(object.text("node"), topology)};
  const Node& node = topology.node(table.node);
  if (!node.is_switch()) throw Error(fmt::format("\"{}\" is no switch", node.id));
  if (object.array("exits").size() > raw(Lid::first_multicast)) {
    throw Error(fmt::format("a table has {} entries at most", raw(Lid::first_multicast)));
  }
  for (const JsonValue& exit : object.array("exits")) {
    const bool is_none = exit.IsUint() && exit.GetUint() == raw(PortNumber::none);
    table.exits.push_back(
        is_none ? PortNumber::none
                : static_cast<PortNumber>(json_number(exit, "exits", 0, node.port_count())));
  }
  topology.presets().tables.push_back(std::move(table));
}

class JsonReader {
 public:
  explicit JsonReader(JsonPart whole) : start_(whole.place), members_(members_of(whole)) {}

  Topology read() && {
    check_version();
    read_array("nodes", read_json_node);
    read_array("links", read_json_link);
    read_array("commands", read_json_command);
    read_array("aliases", read_json_alias);
    read_array("presets", read_json_preset);
    read_array("tables", read_json_table);
    if (const auto origin = take("origin")) {
      blaming(origin->place, [&] {
        topology_.set_origin(
            json_node(std::string(json_text(parser_.parse(*origin), "origin")), topology_));
      });
    }
    if (const auto state = take("state")) topology_.presets().state = state->text;
    if (!members_.empty()) {
      throw PlacedError(members_.begin()->second.place,
                        "unknown key " + excerpt(members_.begin()->first));
    }
    if (topology_.node_count() == 0) throw PlacedError(start_, "no nodes");
    return std::move(topology_);
  }

 private:
  std::optional<JsonPart> take(const std::string& key) {
    const auto member = members_.extract(key);
    return member ? std::optional(member.mapped()) : std::nullopt;
  }

  bool is_ours(JsonPart format) {
    const JsonValue& name = blaming(format.place, [&]() -> auto& { return parser_.parse(format); });
    return name.IsString() && json_text(name, "format") == json_format_name;
  }

  void check_version() {
    const auto format = take("format");
    const auto version = take("version");
    if (!format || !version || !is_ours(*format)) {
      throw PlacedError(
          start_, fmt::format(R"(this JSON is not ours, which has "format": "{}" and a "version")",
                              json_format_name));
    }
    blaming(version->place, [&] {
      const auto number = json_number(parser_.parse(*version), "version", 1, UINT32_MAX);
      if (number <= json_version) return;
      throw Error(
          fmt::format("the file has version {}, and this ibtwin reads up to {}; use a newer ibtwin",
                      number, json_version));
    });
  }

  void read_array(const std::string& key, void (*read_element)(const JsonValue&, Topology&)) {
    const auto array = take(key);
    if (!array) return;
    if (!array->text.starts_with('['))
      throw PlacedError(array->place, fmt::format("\"{}\" must be an array", key));
    std::size_t index = 0;
    for_each_part(*array, [&](JsonPart element) {
      try {
        if (index == max_total_ports) throw Error(fmt::format("more than {} entries", index));
        read_element(parser_.parse(element), topology_);
      } catch (const Error& error) {
        throw PlacedError(element.place, fmt::format("{}[{}]: {}", key, index, error.what()));
      }
      ++index;
    });
  }

  Place start_;
  std::map<std::string, JsonPart> members_;
  JsonParser parser_;
  Topology topology_;
};

}  // namespace

Topology from_json(std::string_view text, std::string_view file_name, std::size_t first_line) {
  return JsonReader(checked_json(text, {file_name, first_line})).read();
}

}  // namespace ibtwin::topology
