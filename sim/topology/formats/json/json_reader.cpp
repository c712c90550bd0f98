#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/json/json_names.hpp"
#include "sim/topology/formats/reading.hpp"
#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::topology {
namespace {

using Json = nlohmann::json;

/// A value's text, and where it begins.
struct JsonPart {
  Place place;
  std::string_view text;
};

/// The elements of an array, or the keys and values of an object in turn. The text must be valid.
/// nlohmann/json does not report line numbers, and its tree of a large file takes many times the
/// file's size.
std::vector<JsonPart> parts_of(JsonPart whole) {
  std::vector<JsonPart> parts;
  Place place = whole.place;
  std::size_t depth = 0;
  const char* start = nullptr;
  for (const char* next = whole.text.data(); next != whole.text.end(); ++next) {
    const char letter = *next;
    if (letter == '\n') ++place.line;
    if (static_cast<unsigned char>(letter) <= ' ') continue;
    if (depth == 1 && (letter == ',' || letter == ':' || letter == '}' || letter == ']')) {
      if (start != nullptr) parts.back().text = trim({std::exchange(start, nullptr), next});
    } else if (depth == 1 && start == nullptr) {
      start = next;
      parts.push_back({place, {}});
    }
    if (letter == '{' || letter == '[') ++depth;
    if (letter == '}' || letter == ']') --depth;
    if (letter != '"') continue;
    for (++next; *next != '"'; ++next) next += *next == '\\' ? 1 : 0;
  }
  return parts;
}

void check_syntax(std::string_view text, std::string_view file_name) {
  // The library would take a NUL for the end of the text.
  const bool has_nul = text.find('\0') != std::string_view::npos;
  if (!has_nul && Json::accept(text)) return;
  std::size_t offset = 0;
  std::string cause = "it holds a NUL";
  try {
    const Json discarded = Json::parse(text, [](int, Json::parse_event_t, Json&) { return false; });
  } catch (const Json::parse_error& error) {
    offset = std::min(error.byte, text.size() + 1) - 1;
    cause =
        offset == text.size() ? "it is cut short" : "unexpected " + excerpt(text.substr(offset));
  } catch (const Json::exception&) {
    cause = "a number is too large";
  }
  const auto lines = static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
  throw PlacedError({file_name, lines + 1}, "not valid JSON: " + cause);
}

std::uint64_t json_number(const Json& value, std::string_view what, std::uint64_t min,
                          std::uint64_t max) {
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() < min ||
      value.get<std::uint64_t>() > max) {
    throw Error(fmt::format("\"{}\" must be a whole number from {} to {}", what, min, max));
  }
  return value.get<std::uint64_t>();
}

const std::string& json_text(const Json& value, std::string_view what) {
  if (!value.is_string()) throw Error(fmt::format("\"{}\" must be a string", what));
  return value.get_ref<const std::string&>();
}

template <class All>
auto json_choice(const Json& value, std::string_view what, const All& all) {
  std::string words;
  for (const auto member : all) {
    if (same_in_any_case(json_name(member), json_text(value, what))) return member;
    words.append(words.empty() ? "" : ", ").append(json_name(member));
  }
  throw Error(fmt::format("\"{}\" must be one of {}, not {}", what, words,
                          excerpt(json_text(value, what))));
}

/// An object with none but the known keys, so that a mistyped one is noticed.
class JsonObject {
 public:
  JsonObject(const Json& value, std::initializer_list<std::string_view> known) : value_(value) {
    if (!value.is_object())
      throw Error(fmt::format("expected an object, found {}", value.type_name()));
    for (auto member = value.begin(); member != value.end(); ++member) {
      if (std::ranges::find(known, member.key()) == known.end()) {
        throw Error(fmt::format("unknown key {}", excerpt(member.key())));
      }
    }
  }

  [[nodiscard]] bool has(const char* key) const { return value_.contains(key); }
  const Json& operator[](const char* key) const {
    if (!has(key)) throw Error(fmt::format("\"{}\" is missing", key));
    return value_[key];
  }
  [[nodiscard]] const std::string& text(const char* key) const {
    return json_text((*this)[key], key);
  }
  [[nodiscard]] unsigned number(const char* key, unsigned min, unsigned max) const {
    return static_cast<unsigned>(json_number((*this)[key], key, min, max));
  }
  [[nodiscard]] unsigned number_or_0(const char* key, unsigned max) const {
    return has(key) ? number(key, 0, max) : 0;
  }
  [[nodiscard]] bool flag(const char* key) const {
    if (has(key) && !value_[key].is_boolean())
      throw Error(fmt::format("\"{}\" must be true or false", key));
    return has(key) && value_[key].get<bool>();
  }
  [[nodiscard]] Guid guid(const char* key) const {
    const auto guid = parse_hex(text(key));
    if (!guid) throw Error(fmt::format("{} is not a GUID", excerpt(text(key))));
    return Guid{*guid};
  }
  /// Empty if the key is absent.
  [[nodiscard]] const Json::array_t& array(const char* key) const {
    static const Json::array_t none;
    if (has(key) && !value_[key].is_array())
      throw Error(fmt::format("\"{}\" must be an array", key));
    return has(key) ? value_[key].get_ref<const Json::array_t&>() : none;
  }
  [[nodiscard]] NamedValues values(const char* key) const {
    NamedValues values;
    if (!has(key)) return values;
    if (!value_[key].is_object()) throw Error(fmt::format("\"{}\" must be an object", key));
    for (auto member = value_[key].begin(); member != value_[key].end(); ++member) {
      values[member.key()] = json_number(member.value(), member.key(), 0, UINT64_MAX);
    }
    return values;
  }

 private:
  const Json& value_;
};

unsigned json_port_number(const JsonObject& object, const Node& node) {
  return object.number("port", node.is_switch() ? 0 : 1, node.port_count());
}

Rate json_rate(const std::string& text) {
  const auto rate = parse_rate(text);
  if (!rate) fail_unknown_rate(text);
  return *rate;
}

Firmware json_firmware(const JsonObject& object) {
  const Json::array_t& parts = object.array("version");
  if (parts.size() != 3) throw Error(R"(a firmware's "version" is an array of three numbers)");
  const auto part = [&](std::size_t index) {
    return static_cast<unsigned>(json_number(parts[index], "version", 0, UINT32_MAX));
  };
  return {{part(0), part(1), part(2)}, object.text("board_id")};
}

void read_json_port(const JsonObject& object, Port& port) {
  if (object.has("guid")) port.guid = object.guid("guid");
  port.lid = port_lid(object.number_or_0("lid", UINT16_MAX));
  port.lmc = object.number_or_0("lmc", max_lmc);
  port.is_ethernet = object.flag("ethernet");
  if (object.has("rate")) port.enabled = Rates::up_to(json_rate(object.text("rate")));
  if (object.has("cable_limit")) port.cable_limit = json_rate(object.text("cable_limit"));
  if (object.has("widths")) port.enabled.widths = {};
  if (object.has("speeds")) port.enabled.speeds = {};
  for (const Json& word : object.array("widths"))
    port.enabled.widths.insert(json_choice(word, "widths", json_widths));
  for (const Json& word : object.array("speeds"))
    port.enabled.speeds.insert(json_choice(word, "speeds", json_speeds));
}

void read_json_node(const Json& value, Topology& topology) {
  const JsonObject object(
      value, {"id", "type", "description", "guid", "system_image_guid", "vendor_id", "device_id",
              "enhanced_port0", "smi_device", "firmware", "port_count", "ports"});
  Node node{.type = json_choice(object["type"], "type", json_types),
            .id = object.text("id"),
            .description = object.text(object.has("description") ? "description" : "id"),
            .guid = object.guid("guid"),
            .system_image_guid =
                object.guid(object.has("system_image_guid") ? "system_image_guid" : "guid"),
            .vendor_id = object.number_or_0("vendor_id", 0xff'ffff),
            .device_id = static_cast<std::uint16_t>(object.number_or_0("device_id", UINT16_MAX)),
            .enhanced_port0 = object.flag("enhanced_port0"),
            .smi_device = object.has("smi_device") ? object.text("smi_device") : "",
            .ports = std::vector<Port>(object.number("port_count", 1, max_ports) + 1)};
  if (object.has("firmware"))
    node.firmware = json_firmware({object["firmware"], {"version", "board_id"}});
  number_ports(node);
  std::set<unsigned> seen;
  for (const Json& element : object.array("ports")) {
    const JsonObject port(element, {"port", "guid", "lid", "lmc", "rate", "widths", "speeds",
                                    "cable_limit", "ethernet"});
    const unsigned number = json_port_number(port, node);
    if (!seen.insert(number).second) throw Error(fmt::format("port {} is listed twice", number));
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

void read_json_link(const Json& value, Topology& topology) {
  if (!value.is_array() || value.size() != 2) throw Error("a link is an array of its two ends");
  topology.connect(json_end({value[0], {"node", "port"}}, topology),
                   json_end({value[1], {"node", "port"}}, topology));
}

void read_json_command(const Json& value, Topology& topology) {
  const JsonObject object(value, {"place", "text"});
  topology.presets().commands.push_back({object.text("place"), object.text("text")});
}

void read_json_alias(const Json& value, Topology& topology) {
  const JsonObject object(value, {"node", "port", "name"});
  if (!topology.presets().aliases.emplace(object.text("name"), json_end(object, topology)).second) {
    throw Error(fmt::format("the alias \"{}\" is already defined", object.text("name")));
  }
}

void read_json_preset(const Json& value, Topology& topology) {
  const JsonObject object(value, {"node", "port", "settings", "counters", "p_keys"});
  PortPreset preset{json_end(object, topology), object.values("settings"),
                    object.values("counters")};
  for (const Json& key : object.array("p_keys")) {
    preset.p_keys.push_back(static_cast<PKey>(json_number(key, "p_keys", 0, UINT16_MAX)));
  }
  topology.presets().ports.push_back(std::move(preset));
}

void read_json_table(const Json& value, Topology& topology) {
  const JsonObject object(value, {"node", "exits"});
  ForwardingTable table{json_node(object.text("node"), topology)};
  const Node& node = topology.node(table.node);
  if (!node.is_switch()) throw Error(fmt::format("\"{}\" is no switch", node.id));
  if (object.array("exits").size() > raw(Lid::first_multicast)) {
    throw Error(fmt::format("a table has {} entries at most", raw(Lid::first_multicast)));
  }
  for (const Json& exit : object.array("exits")) {
    const bool is_none = exit.is_number_unsigned() && exit == raw(PortNumber::none);
    table.exits.push_back(
        is_none ? PortNumber::none
                : static_cast<PortNumber>(json_number(exit, "exits", 0, node.port_count())));
  }
  topology.presets().tables.push_back(std::move(table));
}

class JsonReader {
 public:
  JsonReader(std::string_view text, std::string_view file_name) : start_{file_name} {
    check_syntax(text, file_name);
    if (!trim(text).starts_with('{')) throw PlacedError(start_, "expected a JSON object");
    const std::vector<JsonPart> parts = parts_of({start_, text});
    for (std::size_t index = 0; index < parts.size(); index += 2) {
      if (!members_.emplace(Json::parse(parts[index].text).get<std::string>(), parts[index + 1])
               .second) {
        throw PlacedError(parts[index].place,
                          fmt::format("the key {} comes twice", excerpt(parts[index].text)));
      }
    }
  }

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
        topology_.set_origin(json_node(json_text(Json::parse(origin->text), "origin"), topology_));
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

  void check_version() {
    const auto format = take("format");
    const auto version = take("version");
    if (!format || !version || Json::parse(format->text) != Json(json_format_name)) {
      throw PlacedError(
          start_, fmt::format(R"(this JSON is not ours, which has "format": "{}" and a "version")",
                              json_format_name));
    }
    blaming(version->place, [&] {
      const auto number = json_number(Json::parse(version->text), "version", 1, UINT32_MAX);
      if (number <= json_version) return;
      throw Error(
          fmt::format("the file has version {}, and this ibtwin reads up to {}; use a newer ibtwin",
                      number, json_version));
    });
  }

  void read_array(const std::string& key, void (*read_element)(const Json&, Topology&)) {
    const auto array = take(key);
    if (!array) return;
    if (!array->text.starts_with('['))
      throw PlacedError(array->place, fmt::format("\"{}\" must be an array", key));
    std::size_t index = 0;
    for (const JsonPart& element : parts_of(*array)) {
      try {
        read_element(Json::parse(element.text), topology_);
      } catch (const Error& error) {
        throw PlacedError(element.place, fmt::format("{}[{}]: {}", key, index, error.what()));
      }
      ++index;
    }
  }

  Place start_;
  std::map<std::string, JsonPart> members_;
  Topology topology_;
};

}  // namespace

Topology from_json(std::string_view text, std::string_view file_name) {
  return JsonReader(text, file_name).read();
}

}  // namespace ibtwin::topology
