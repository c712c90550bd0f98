#include "sim/control/cabling.hpp"
#include "sim/control/fault_list.hpp"
#include "sim/control/ibsim/console_commands.hpp"
#include "sim/control/mad_names.hpp"
#include "sim/control/routes.hpp"
#include "sim/control/words.hpp"
#include "sim/fabric/power_on.hpp"
#include "sim/firmware/counter_groups.hpp"
#include "sim/transport/clients.hpp"

namespace ibtwin::control {
namespace {

Json set_port_lid(Control& control, const Arguments& arguments) {
  fabric::Fabric& fabric = control.fabric;
  const fabric::PortId id = fabric.end_port(control.names.port(arguments.text("port")));
  const auto lid = static_cast<Lid>(arguments.integer("lid", 0, raw(Lid::first_multicast) - 1));
  wire::SmpData& info = fabric[id].info;
  if (arguments.has("lmc")) info.set(wire::port_info::lmc, arguments.integer("lmc", 0, max_lmc));
  info.set(wire::port_info::lid, lid);
  // An SM's next light sweep looks at this bit.
  const fabric::PortId at_switch = fabric.node_of(id).is_switch() ? id : fabric[id].peer;
  if (at_switch != fabric::PortId::none && fabric.node_of(at_switch).is_switch())
    fabric.node_of(at_switch).switch_info.set(wire::switch_info::port_state_change, true);
  return {};
}

Json set_port_guid(Control& control, const Arguments& arguments) {
  const fabric::PortId id = control.names.port(arguments.text("port"));
  if (control.fabric.node_of(id).is_switch())
    arguments.refuse("port", "an adapter's or a router's");
  const Guid wanted{arguments.integer("guid", 1)};
  const auto give = [&control, id](Guid guid) {
    control.fabric[id].guid = guid;
    control.part<Cabling>().bounce(id);
  };
  FaultList& faults = control.part<FaultList>();
  const std::string key = fault_key("port-guid", id);
  faults.undo(key);
  give(wanted);
  const Guid own =
      control.simulation.topology.port({control.fabric[id].node, control.fabric[id].number}).guid;
  return faults.add(arguments, std::bind_front(give, own), key);
}

Json clear_port(Control& control, const Arguments& arguments) {
  using namespace wire::port_info;
  const fabric::PortId id = control.names.port(arguments.text("port"));
  const topology::Topology& topology = control.simulation.topology;
  Cabling& cabling = control.part<Cabling>();
  fabric::Port& port = control.fabric[id];
  const bool has_cable = port.peer != fabric::PortId::none;
  if (has_cable) cabling.pull(cabling.cable_of(id));
  fabric::Port fresh = fabric::initial_port(topology, {port.node, port.number},
                                            fabric::best_rates(topology, port.node));
  fresh.info.set(lid, Lid::none);
  fresh.info.set(lmc, 0);
  // A program may still hold the port's issm file, and the node may have no power.
  fresh.info.copy(capability_mask, port.info);
  if (port.number == PortNumber::management) fresh.info.copy(state, port.info);
  port.info = fresh.info;
  port.set_supported(fresh.supported);
  port.set_enabled(fresh.enabled());
  if (has_cable) cabling.push(cabling.cable_of(id));
  control.fabric.note_change();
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

Json set_counter_field(Control& control, const Arguments& arguments) {
  fabric::Port& port = control.fabric[control.names.port(arguments.text("port"))];
  const fabric::Node& node = control.fabric[port.node];
  if (port.number == PortNumber::management &&
      !node.switch_info.get(wire::switch_info::enhanced_port0))
    arguments.refuse("port", "one with counters, which a base port 0 lacks");
  const fabric::Counter counter = counter_of(arguments, "field");
  const std::uint64_t value =
      std::min(arguments.integer("value"), field_limit(arguments, port, node));
  port.counters.add(counter, value - port.counters[counter]);
  std::erase_if(port.baselines, [&](const auto& each) { return each.counter == counter; });
  return {};
}

fabric::PortId owner_of_lid(Control& control, const Arguments& arguments, std::string_view name) {
  const auto lid = static_cast<Lid>(arguments.integer(name, 1, raw(Lid::first_multicast) - 1));
  for (const NodeId id : control.simulation.topology.nodes()) {
    const fabric::Node& node = control.fabric[id];
    for (unsigned number = node.first_number(); number <= (node.is_switch() ? 0 : node.port_count);
         ++number) {
      const fabric::PortId port = node.port(port_number(number));
      if (control.fabric[port].owns(lid)) return port;
    }
  }
  throw Error(fmt::format("no port has LID {}", raw(lid)));
}

Json route_between_lids(Control& control, const Arguments& arguments) {
  const fabric::PortId from = owner_of_lid(control, arguments, "from");
  const fabric::PortId to = owner_of_lid(control, arguments, "to");
  const fabric::Route route = fabric::follow_route(control.fabric, from, to,
                                                   static_cast<unsigned>(arguments.integer("to")));
  if (route.outcome != fabric::Route::Outcome::arrives) {
    throw Error(fmt::format("no route from {} to {}: {}", control.names.of(from),
                            control.names.of(to), explain_route(control, route)));
  }
  Json links = Json::array();
  for (const fabric::PortId exit : route.exits) {
    links.push_back(
        {{"from", control.names.of(exit)}, {"to", control.names.of(control.fabric[exit].peer)}});
  }
  return {{"links", links}};
}

Json dump_node(Control& control, NodeId id) {
  Json node = run_command(control, "node", {{"node", control.names.of(id)}});
  const fabric::Node& live = control.fabric[id];
  if (!live.is_switch()) return node;
  Json exits = Json::array();
  for (unsigned lid = 0; lid <= raw(live.switch_info.get(wire::switch_info::linear_top)); ++lid)
    exits.push_back(raw(live.linear_table[lid]));
  node["exits"] = std::move(exits);
  return node;
}

Json dump_nodes(Control& control, const Arguments& arguments) {
  Json nodes = Json::array();
  if (arguments.has("node"))
    nodes.push_back(dump_node(control, control.names.node(arguments.text("node"))));
  for (const NodeId id : control.simulation.topology.nodes()) {
    if (!arguments.has("node") && !control.part<Cabling>().removed.contains(id))
      nodes.push_back(dump_node(control, id));
  }
  return {{"nodes", std::move(nodes)}, {"faults", run_command(control, "faults", Json::object())}};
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

Json list_attached(Control& control, const Arguments& /*arguments*/) {
  const topology::Hosts& hosts = control.simulation.hosts;
  Json list = Json::array();
  for (const auto& [pid, client] : transport::clients_of(control.setting.socket)) {
    Json row{{"pid", pid}, {"program", client.program}};
    Json port = Json::object();
    try {
      const NodeId node = hosts[hosts.find(client.host)].devices.front().node;
      port = run_command(control, "port", {{"port", control.names.of(node)}});
    } catch (const Error&) {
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
       {port, {"lid", Use::required, "0 for none"}, {"lmc", Use::option, "Its LMC too"}},
       set_port_lid});
  commands.push_back({"set-port-guid",
                      Effect::change,
                      "Give one port another GUID",
                      {port, {"guid", Use::required, "The node keeps its own"}},
                      set_port_guid});
  commands.push_back({"clear-port",
                      Effect::change,
                      "Make a port forget its LID and the rest of its PortInfo",
                      {port},
                      clear_port});
  commands.push_back({"set-field",
                      Effect::change,
                      "Set a counter by its place in a performance attribute",
                      {port,
                       {"field", Use::required, "Such as PortCounters.SymbolErrorCounter"},
                       {"value", Use::required, "It is cut down to what the field holds"}},
                      set_counter_field});
  commands.push_back({"lid-route",
                      Effect::query,
                      "Follow the forwarding tables from one LID to another",
                      {{"from", Use::required, "A LID"}, {"to", Use::required, "Another"}},
                      route_between_lids});
  commands.push_back({"dump",
                      Effect::query,
                      "Show every node with its ports and unicast table, and the faults",
                      {{"node", Use::optional, "Only this one"}},
                      dump_nodes,
                      show_dump});
  commands.push_back({"attached",
                      Effect::query,
                      "List the programs that have a device open, each with its host's first port",
                      {},
                      list_attached});
}

}  // namespace ibtwin::control
