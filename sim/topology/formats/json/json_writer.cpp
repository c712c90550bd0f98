#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/json/json_names.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::topology {
namespace {

/// Bytes that are no UTF-8 become replacement characters.
std::string json_string(std::string_view text) {
  const auto is_plain = [](char byte) {
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) return std::string(1, '"').append(text) += '"';
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// So that older releases read all that they can hold.
unsigned version_needed(const Topology& topology) {
  for (const NodeId id : topology.nodes()) {
    const Node& node = topology.node(id);
    const auto is_limited = [](const Port& port) { return port.cable_limit.has_value(); };
    if (node.firmware || std::ranges::any_of(node.ports, is_limited)) return json_version;
    if (!node.device_name.empty() || node.numa_node || !node.virtual_functions.empty())
      return json_version;
  }
  return 1;
}

/// Writes the text directly, since a tree for each node would take ten times as long. GUIDs are
/// strings, since many readers of JSON round numbers above 2^53.
class JsonWriter {
 public:
  explicit JsonWriter(const Topology& topology) : topology_(topology) {}

  std::string write() && {
    add("{{\n\"format\": \"{}\",\n\"version\": {}", json_format_name, version_needed(topology_));
    if (const auto origin = topology_.origin()) add(",\n\"origin\": {}", id_of(*origin));
    add_section("nodes", topology_.nodes(), [&](NodeId id) { add_node(topology_.node(id)); });
    add_section("links", topology_.links(), [&](const Link& link) {
      add("[{{{}}},{{{}}}]", members(link.one), members(link.other));
    });
    add_presets(topology_.presets());
    return std::move(text_);
  }

 private:
  template <class... Values>
  void add(fmt::format_string<Values...> format, Values&&... values) {
    text_ += fmt::format(format, std::forward<Values>(values)...);
  }

  /// Writes nothing for an empty range.
  template <class Range, class AddElement>
  void add_list(std::string_view open, std::string_view comma, std::string_view close,
                const Range& range, AddElement add_element) {
    for (const auto& element : range) {
      text_ += std::exchange(open, comma);
      add_element(element);
    }
    if (!std::empty(range)) text_ += close;
  }

  /// One element a line, so that files compare well and errors can name a line.
  template <class Range, class AddElement>
  void add_section(std::string_view key, const Range& range, AddElement add_element) {
    add_list(fmt::format(",\n\"{}\": [\n", key), ",\n", "\n]", range, add_element);
  }

  template <class Set, class All>
  void add_set(std::string_view key, Set set, const All& all) {
    std::vector<std::string> names;
    for (const auto member : all) {
      if (set.contains(member)) names.push_back(json_string(json_name(member)));
    }
    add(R"(,"{}":[{}])", key, fmt::join(names, ","));
  }

  [[nodiscard]] std::string id_of(NodeId node) const {
    return json_string(topology_.node(node).id);
  }
  [[nodiscard]] std::string members(End end) const {
    return fmt::format(R"("node":{},"port":{})", id_of(end.node), raw(end.port));
  }

  /// Only what differs from `plain`.
  void add_port(unsigned number, const Port& port, const Port& plain) {
    add(R"({{"port":{})", number);
    if (port.guid != plain.guid) add(R"(,"guid":"{:#018x}")", raw(port.guid));
    if (port.lid != plain.lid) add(R"(,"lid":{})", raw(port.lid));
    if (port.lmc != plain.lmc) add(R"(,"lmc":{})", port.lmc);
    if (port.enabled == Rates::up_to(port.enabled.best())) {
      add(R"(,"rate":"{}")", name(port.enabled.best()));
    } else if (port.enabled != plain.enabled) {
      add_set("widths", port.enabled.widths, json_widths);
      add_set("speeds", port.enabled.speeds, json_speeds);
    }
    if (port.cable_limit) add(R"(,"cable_limit":"{}")", name(*port.cable_limit));
    if (port.is_ethernet) text_ += R"(,"ethernet":true)";
    text_ += '}';
  }

  void add_host_settings(const Node& node) {
    if (!node.device_name.empty()) add(R"(,"device_name":{})", json_string(node.device_name));
    if (node.numa_node) add(R"(,"numa_node":{})", *node.numa_node);
    add_list(R"(,"virtual_functions":[)", ",", "]", node.virtual_functions,
             [&](const VirtualFunction& function) {
               add(R"({{"node_guid":"{:#018x}","port_guid":"{:#018x}"{}}})",
                   raw(function.node_guid), raw(function.port_guid),
                   function.is_down ? R"(,"down":true)" : "");
             });
  }

  void add_node(const Node& node) {
    add(R"({{"id":{},"type":"{}","description":{},"guid":"{:#018x}")", json_string(node.id),
        json_name(node.type), json_string(node.description), raw(node.guid));
    add(R"(,"system_image_guid":"{:#018x}","vendor_id":{},"device_id":{})",
        raw(node.system_image_guid), node.vendor_id, node.device_id);
    if (node.enhanced_port0) text_ += R"(,"enhanced_port0":true)";
    if (!node.smi_device.empty()) add(R"(,"smi_device":{})", json_string(node.smi_device));
    if (const auto& firmware = node.firmware) {
      const auto [major, minor, patch] = firmware->version;
      add(R"(,"firmware":{{"version":[{},{},{}],"board_id":{}}})", major, minor, patch,
          json_string(firmware->board_id));
    }
    add_host_settings(node);
    add(R"(,"port_count":{})", node.port_count());
    Node plain{.type = node.type, .guid = node.guid, .ports = std::vector<Port>(node.ports.size())};
    number_ports(plain);
    std::vector<unsigned> listed;
    for (unsigned number = node.is_switch() ? 0 : 1; number <= node.port_count(); ++number) {
      if (node.ports[number] != plain.ports[number]) listed.push_back(number);
    }
    add_list(R"(,"ports":[)", ",", "]", listed,
             [&](unsigned number) { add_port(number, node.ports[number], plain.ports[number]); });
    text_ += '}';
  }

  void add_presets(const Presets& presets) {
    add_section("commands", presets.commands, [&](const Command& command) {
      add(R"({{"place":{},"text":{}}})", json_string(command.place), json_string(command.text));
    });
    add_section("aliases", presets.aliases, [&](const auto& alias) {
      add(R"({{{},"name":{}}})", members(alias.second), json_string(alias.first));
    });
    const auto add_value = [&](const auto& each) {
      add("{}:{}", json_string(each.first), each.second);
    };
    add_section("presets", presets.ports, [&](const PortPreset& preset) {
      add("{{{}", members(preset.port));
      add_list(R"(,"settings":{)", ",", "}", preset.settings, add_value);
      add_list(R"(,"counters":{)", ",", "}", preset.counters, add_value);
      add_list(R"(,"p_keys":[)", ",", "]", preset.p_keys, [&](PKey key) { add("{}", raw(key)); });
      text_ += '}';
    });
    add_section("tables", presets.tables, [&](const ForwardingTable& table) {
      add(R"({{"node":{},"exits":[)", id_of(table.node));
      add_list("", ",", "", table.exits, [&](PortNumber exit) { add("{}", raw(exit)); });
      text_ += "]}";
    });
  }

  const Topology& topology_;
  std::string text_;
};

}  // namespace

std::string json_before_state(const Topology& topology) { return JsonWriter(topology).write(); }

std::string to_json(const Topology& topology) {
  std::string text = json_before_state(topology);
  const std::string& state = topology.presets().state;
  if (!state.empty()) text.append(",\n\"state\": ").append(state);
  text += "\n}\n";
  return text;
}

}  // namespace ibtwin::topology
