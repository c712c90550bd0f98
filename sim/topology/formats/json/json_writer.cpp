#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/json/json_names.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::topology {
namespace {

using Written = nlohmann::ordered_json;

std::string compact(const Written& value) {
  return value.dump(-1, ' ', false, Written::error_handler_t::replace);
}

/// As text, since many readers of JSON round numbers above 2^53.
std::string guid_text(Guid guid) { return fmt::format("{:#018x}", raw(guid)); }

template <class Set, class All>
Written words_of(Set set, const All& all) {
  Written words = Written::array();
  for (const auto member : all) {
    if (set.contains(member)) words.push_back(json_name(member));
  }
  return words;
}

/// Only what differs from `plain`.
Written port_object(unsigned number, const Port& port, const Port& plain) {
  Written object;
  object["port"] = number;
  if (port.guid != plain.guid) object["guid"] = guid_text(port.guid);
  if (port.lid != plain.lid) object["lid"] = raw(port.lid);
  if (port.lmc != plain.lmc) object["lmc"] = port.lmc;
  if (port.enabled == Rates::up_to(port.enabled.best())) {
    object["rate"] = name(port.enabled.best());
  } else if (port.enabled != plain.enabled) {
    object["widths"] = words_of(port.enabled.widths, json_widths);
    object["speeds"] = words_of(port.enabled.speeds, json_speeds);
  }
  if (port.cable_limit) object["cable_limit"] = name(*port.cable_limit);
  if (port.is_ethernet) object["ethernet"] = true;
  return object;
}

Written node_object(const Node& node) {
  Written object;
  object["id"] = node.id;
  object["type"] = json_name(node.type);
  object["description"] = node.description;
  object["guid"] = guid_text(node.guid);
  object["system_image_guid"] = guid_text(node.system_image_guid);
  object["vendor_id"] = node.vendor_id;
  object["device_id"] = node.device_id;
  if (node.enhanced_port0) object["enhanced_port0"] = true;
  if (!node.smi_device.empty()) object["smi_device"] = node.smi_device;
  if (const auto& firmware = node.firmware) {
    const auto [major, minor, patch] = firmware->version;
    object["firmware"] = {{"version", {major, minor, patch}}, {"board_id", firmware->board_id}};
  }
  object["port_count"] = node.port_count();
  Node plain{.type = node.type, .guid = node.guid, .ports = std::vector<Port>(node.ports.size())};
  number_ports(plain);
  for (unsigned number = node.is_switch() ? 0 : 1; number <= node.port_count(); ++number) {
    if (node.ports[number] == plain.ports[number]) continue;
    object["ports"].push_back(port_object(number, node.ports[number], plain.ports[number]));
  }
  return object;
}

Written end_object(const Topology& topology, End end) {
  Written object;
  object["node"] = topology.node(end.node).id;
  object["port"] = raw(end.port);
  return object;
}

/// One element a line, so that files compare well and errors can name a line.
template <class Range, class Convert>
void append_array(std::string& text, std::string_view key, const Range& range, Convert convert) {
  if (range.empty()) return;
  text += fmt::format(",\n\"{}\": [", key);
  const char* separator = "\n";
  for (const auto& element : range) {
    text.append(std::exchange(separator, ",\n")).append(compact(convert(element)));
  }
  text += "\n]";
}

void append_presets(std::string& text, const Topology& topology) {
  const Presets& presets = topology.presets();
  append_array(text, "commands", presets.commands, [](const Command& command) {
    return Written{{"place", command.place}, {"text", command.text}};
  });
  append_array(text, "aliases", presets.aliases, [&](const auto& alias) {
    Written object = end_object(topology, alias.second);
    object["name"] = alias.first;
    return object;
  });
  append_array(text, "presets", presets.ports, [&](const PortPreset& preset) {
    Written object = end_object(topology, preset.port);
    for (const auto& [name, value] : preset.settings) object["settings"][name] = value;
    for (const auto& [name, value] : preset.counters) object["counters"][name] = value;
    for (const PKey key : preset.p_keys) object["p_keys"].push_back(raw(key));
    return object;
  });
  append_array(text, "tables", presets.tables, [&](const ForwardingTable& table) {
    Written object{{"node", topology.node(table.node).id}, {"exits", Written::array()}};
    Written& exits = object["exits"];
    for (const PortNumber exit : table.exits) exits.push_back(raw(exit));
    return object;
  });
  if (!presets.state.empty()) text.append(",\n\"state\": ").append(presets.state);
}

/// So that older releases read all that they can hold.
unsigned version_needed(const Topology& topology) {
  for (const NodeId id : topology.nodes()) {
    const Node& node = topology.node(id);
    const auto is_limited = [](const Port& port) { return port.cable_limit.has_value(); };
    if (node.firmware || std::ranges::any_of(node.ports, is_limited)) return json_version;
  }
  return 1;
}

}  // namespace

std::string to_json(const Topology& topology) {
  std::string text = fmt::format("{{\n\"format\": \"{}\",\n\"version\": {}", json_format_name,
                                 version_needed(topology));
  if (const auto origin = topology.origin()) {
    text += ",\n\"origin\": " + compact(topology.node(*origin).id);
  }
  append_array(text, "nodes", topology.nodes(),
               [&](NodeId id) { return node_object(topology.node(id)); });
  append_array(text, "links", topology.links(), [&](const Link& link) {
    return Written::array({end_object(topology, link.one), end_object(topology, link.other)});
  });
  append_presets(text, topology);
  return text += "\n}\n";
}

}  // namespace ibtwin::topology
