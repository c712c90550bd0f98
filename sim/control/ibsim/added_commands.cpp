// Commands that were added for ibsim's console.
#include "sim/arguments/mad_names.hpp"
#include "sim/arguments/words.hpp"
#include "sim/control/describe.hpp"
#include "sim/fabric/power_on.hpp"
#include "sim/firmware/counter_groups.hpp"

namespace ibtwin::control {
namespace {

Json set_port_lid(Simulation& simulation, const Arguments& arguments) {
  fabric::Fabric& fabric = simulation.fabric;
  const fabric::PortId id = fabric.end_port(simulation.names.port(arguments.text("port")));
  const auto lid = static_cast<Lid>(arguments.integer("lid", 0, raw(Lid::first_multicast) - 1));
  wire::SmpData& info = fabric[id].info;
  if (arguments.has("lmc")) info.set(wire::port_info::lmc, arguments.integer("lmc", 0, max_lmc));
  info.set(wire::port_info::lid, lid);
  fabric.note_setting();
  fabric.note_port_change(id);
  // An SM's next light sweep looks at this bit.
  const fabric::PortId at_switch = fabric.node_of(id).is_switch() ? id : fabric[id].peer;
  if (at_switch != fabric::PortId::none && fabric.node_of(at_switch).is_switch())
    fabric.node_of(at_switch).switch_info.set(wire::switch_info::port_state_change, true);
  return {};
}

Json clear_port(Simulation& simulation, const Arguments& arguments) {
  using namespace wire::port_info;
  const fabric::PortId id = simulation.names.port(arguments.text("port"));
  const topology::Topology& topology = simulation.topology;
  faults::Cabling& cabling = simulation.cabling;
  fabric::Port& port = simulation.fabric[id];
  const bool has_cable = port.peer != fabric::PortId::none;
  if (has_cable) cabling.pull(cabling.cable_of(id));
  fabric::Port fresh = fabric::InitialPorts(topology, port.node)[port.number];
  fresh.info.set(lid, fabric::unconfigured_lid(topology, {port.node, port.number}));
  fresh.info.set(lmc, 0);
  // A program may still hold the port's issm file, and the node may have no power.
  fresh.info.copy(capability_mask, port.info);
  if (port.number == PortNumber::management) fresh.info.copy(state, port.info);
  port.info = fresh.info;
  port.set_supported(fresh.supported);
  port.set_enabled(fresh.enabled());
  if (has_cable) cabling.push(cabling.cable_of(id));
  simulation.fabric.note_change();
  return {};
}

/// The most that the field holds, for ATTRIBUTE.FIELD. A counter's name alone sets no bound.
std::uint64_t field_limit(const Arguments& arguments, const fabric::Port& port,
                          const fabric::Node& node) {
  const std::string field = arguments.text("field");
  const auto named = wire::find_attribute(field.substr(0, field.find('.')));
  if (!named) return UINT64_MAX;
  if (const auto* group = firmware::find_counter_group(named->attribute, node, port.fec.active)) {
    const auto view = std::ranges::find(group->views, counter_of(arguments, "field"),
                                        &firmware::CounterView::counter);
    if (view != group->views.end()) return view->place.max();
  }
  arguments.refuse("field", "one that the attribute has on this port");
}

Json set_counter_field(Simulation& simulation, const Arguments& arguments) {
  fabric::Port& port = simulation.fabric[simulation.names.port(arguments.text("port"))];
  const fabric::Node& node = simulation.fabric[port.node];
  if (port.number == PortNumber::management &&
      !node.switch_info.get(wire::switch_info::enhanced_port0))
    arguments.refuse("port", "one with counters, which a base port 0 lacks");
  const fabric::Counter counter = counter_of(arguments, "field");
  const std::uint64_t value =
      std::min(arguments.integer("value"), field_limit(arguments, port, node));
  port.force_counter(counter, value);
  return {};
}

Json dump_node(Simulation& simulation, NodeId id) {
  Json node = describe_whole_node(simulation, id);
  const fabric::Node& live = simulation.fabric[id];
  if (!live.is_switch()) return node;
  Json exits = Json::array();
  for (unsigned lid = 0; lid <= raw(live.switch_info.get(wire::switch_info::linear_top)); ++lid)
    exits.push_back(raw(live.linear_table[lid]));
  node["exits"] = std::move(exits);
  return node;
}

Json dump_nodes(Simulation& simulation, const Arguments& arguments) {
  Json nodes = Json::array();
  if (arguments.has("node"))
    nodes.push_back(dump_node(simulation, simulation.names.node(arguments.text("node"))));
  for (const NodeId id : simulation.topology.nodes()) {
    if (!arguments.has("node") && !simulation.cabling.removed.contains(id))
      nodes.push_back(dump_node(simulation, id));
  }
  return {{"nodes", std::move(nodes)}, {"faults", list_faults(simulation)}};
}

std::string show_dump(const Json& result) {
  constexpr std::size_t lids_a_line = 16;
  std::string text;
  for (Json node : result["nodes"]) {
    const auto exits = node.value("exits", std::vector<unsigned>());
    node.erase("exits");
    text += show_plainly(node);
    for (std::size_t lid = 0; lid < exits.size(); ++lid) {
      if (lid % lids_a_line == 0) text += fmt::format("exits from LID {:5}:", lid);
      text += exits[lid] == raw(PortNumber::none) ? "   -" : fmt::format("{:4}", exits[lid]);
      if ((lid + 1) % lids_a_line == 0 || lid + 1 == exits.size()) text += '\n';
    }
    text += '\n';
  }
  return text + show_plainly(result["faults"]);
}

Json list_attached(Simulation& simulation, const AttachedPrograms& programs) {
  Json list = Json::array();
  for (const auto& [pid, name, host] : programs.list()) {
    Json row{{"pid", pid}, {"program", name}};
    Json port = Json::object();
    try {
      const inspect::Names& names = simulation.names;
      port = describe_port(simulation, names.port(names.id_of(names.host(host))));
    } catch (const Error&) {  // NOLINT(*-empty-catch)
      // It has chosen another host since it started.
    }
    for (const char* key : {"port", "guid", "lid", "is_sm"}) row[key] = port.value(key, Json());
    list.push_back(std::move(row));
  }
  return list;
}

}  // namespace

void add_ibsim_commands(Commands& commands) {
  const Parameter port{"port", Use::required, "NODE:NUMBER"};
  commands.push_back(
      {"set-lid",
       Effect::change,
       "Overwrite a port's LID behind the SM's back",
       "set-lid host1 99",
       {port, {"lid", Use::required, "0 for none"}, {"lmc", Use::option, "Its LMC too"}},
       set_port_lid});
  commands.push_back({"clear-port",
                      Effect::change,
                      "Make a port forget its LID and the rest of its PortInfo",
                      "clear-port host1",
                      {port},
                      clear_port});
  commands.push_back({"set-field",
                      Effect::change,
                      "Set a counter by its place in a performance attribute",
                      "set-field host1 PortCounters.SymbolErrorCounter 7",
                      {port,
                       {"field", Use::required, "Such as PortCounters.SymbolErrorCounter"},
                       {"value", Use::required, "It is cut down to what the field holds"}},
                      set_counter_field});
  commands.push_back({"dump",
                      Effect::query,
                      "Show every node with its ports and unicast table, and the faults",
                      "dump leaf0",
                      {{"node", Use::optional, "Only this one"}},
                      dump_nodes,
                      show_dump});
  commands.push_back({"attached",
                      Effect::query,
                      "List the programs that have a device open, each with its host's first port",
                      "attached",
                      {},
                      list_attached});
}

}  // namespace ibtwin::control
