#include "sim/control/cabling.hpp"
#include "sim/control/fault_list.hpp"
#include "sim/control/managers.hpp"
#include "sim/control/words.hpp"

namespace ibtwin::control {
namespace {

using fabric::PortId;
using wire::PortState;

const char* state_name(PortState state) {
  return std::array{"", "Down", "Init", "Armed", "Active"}.at(raw(state));
}

std::vector<PortId> ports_of(const fabric::Node& node) {
  std::vector<PortId> ports;
  for (unsigned number = node.first_number(); number <= node.port_count; ++number)
    ports.push_back(node.port(port_number(number)));
  return ports;
}

Json describe_port(Control& control, PortId id) {
  const fabric::Port& port = control.fabric[id];
  const fabric::Port& end_port = control.fabric[control.fabric.end_port(id)];
  constexpr std::array physical_states{"", "Sleep", "Polling", "Disabled", "Training", "LinkUp"};
  Json p_keys = Json::array();
  for (const PKey key : port.tables().p_keys.written()) {
    if (partition_of(key) != 0) p_keys.push_back(raw(key));
  }
  return {
      {"port", control.names.of(id)},
      {"state", state_name(port.state())},
      {"physical_state", physical_states.at(raw(port.info.get(wire::port_info::physical_state)))},
      {"rate", port.state() == PortState::down ? Json() : Json(name(port.rate()))},
      {"peer", port.peer == PortId::none ? Json() : Json(control.names.of(port.peer))},
      {"lid", raw(end_port.lid())},
      {"lmc", end_port.info.get(wire::port_info::lmc)},
      {"sm_lid", raw(end_port.info.get(wire::port_info::sm_lid))},
      {"is_sm", port.shows_sm()},
      {"guid", guid_text(end_port.guid)},
      {"p_keys", p_keys}};
}

Json describe_node(Control& control, NodeId id) {
  const fabric::Node& node = control.fabric[id];
  return {{"node", control.names.of(id)},
          {"type", std::array{"", "adapter", "switch", "router"}.at(raw(node.type))},
          {"host", control.simulation.hosts[control.simulation.hosts.host_of(id)].name},
          {"guid", guid_text(node.info.get(wire::node_info::node_guid))},
          {"port_count", node.port_count},
          {"powered", !control.fabric.faults().is_off(id)},
          {"model", node.model->name},
          {"id", control.simulation.topology.node(id).id},
          {"description", node.description}};
}

Json list_nodes(Control& control, const Arguments& arguments) {
  const topology::Hosts& hosts = control.simulation.hosts;
  const HostId wanted = hosts.find(arguments.text("host"));
  Json list = Json::array();
  for (const NodeId id : control.simulation.topology.nodes()) {
    if (!control.part<Cabling>().removed.contains(id) &&
        (!arguments.has("host") || wanted == hosts.host_of(id)))
      list.push_back(describe_node(control, id));
  }
  return list;
}

Json show_node(Control& control, const Arguments& arguments) {
  const NodeId id = control.names.node(arguments.text("node"));
  Json node = describe_node(control, id);
  for (const PortId port : ports_of(control.fabric[id]))
    node["ports"].push_back(describe_port(control, port));
  return node;
}

Json list_links(Control& control, const Arguments& /*arguments*/) {
  Json list = Json::array();
  for (const topology::Link& link : control.simulation.topology.links()) {
    const PortId one = control.fabric[link.one.node].port(link.one.port);
    const fabric::Port& port = control.fabric[one];
    list.push_back(
        {{"from", control.names.of(one)},
         {"to", control.names.of(port.peer)},
         {"state", state_name(std::min(port.state(), control.fabric[port.peer].state()))},
         {"rate", port.state() == PortState::down ? Json() : Json(name(port.rate()))}});
  }
  return list;
}

Json forwarding_table(Control& control, const Arguments& arguments) {
  const fabric::Node& node = control.fabric[control.names.node(arguments.text("switch"))];
  if (!node.is_switch()) arguments.refuse("switch", "a switch");
  Json entries = Json::array();
  for (unsigned lid = 1; lid <= raw(node.switch_info.get(wire::switch_info::linear_top)); ++lid) {
    if (node.linear_table[lid] != PortNumber::none)
      entries.push_back({{"lid", lid}, {"port", raw(node.linear_table[lid])}});
  }
  return entries;
}

Json status(Control& control, const Arguments& /*arguments*/) {
  std::array<std::size_t, raw(PortState::active) + 1> by_state{};
  Json sm_ports = Json::array();
  for (const NodeId id : control.simulation.topology.nodes()) {
    for (const PortId port : ports_of(control.fabric[id])) {
      const fabric::Port& one = control.fabric[port];
      if (one.shows_sm()) sm_ports.push_back(control.names.of(port));
      if (one.peer != PortId::none && port < one.peer)
        ++by_state.at(raw(std::min(one.state(), control.fabric[one.peer].state())));
    }
  }
  const auto& built_in = control.simulation.manager;
  return {{"nodes", control.fabric.node_count() - control.part<Cabling>().removed.size()},
          {"links_active", by_state[raw(PortState::active)]},
          {"links_init", by_state[raw(PortState::init)] + by_state[raw(PortState::armed)]},
          {"links_down", by_state[raw(PortState::down)]},
          {"builtin_sm", !built_in               ? "off"
                         : built_in->is_master() ? "master"
                                                 : "yielded"},
          {"sm_ports", sm_ports},
          {"faults", control.part<FaultList>().all().size()},
          {"seed", control.setting.seed},
          {"time", seconds_of(control.fabric.clock().now())}};
}

/// A port that an SM can reach but has not activated. Without any SM, every port counts.
std::optional<PortId> first_inactive(const fabric::Fabric& fabric, bool has_built_in) {
  std::vector<PortId> all;
  for (unsigned node = 0; node < fabric.node_count(); ++node)
    std::ranges::copy(ports_of(fabric[NodeId{node}]), std::back_inserter(all));
  std::vector<PortId> pending;
  std::ranges::copy_if(all, std::back_inserter(pending),
                       [&](PortId port) { return fabric[port].shows_sm(); });
  if (pending.empty() && !has_built_in) pending = all;
  for (std::vector<bool> seen(all.size()); !pending.empty();) {
    const PortId id = pending.back();
    pending.pop_back();
    if (seen[raw(id)] || fabric[id].state() == PortState::down) continue;
    seen[raw(id)] = true;
    if (fabric[id].state() != PortState::active) return id;
    if (fabric[id].peer != PortId::none) pending.push_back(fabric[id].peer);
    pending.push_back(fabric.end_port(id));
    if (fabric[id].number == PortNumber::management)
      std::ranges::copy(ports_of(fabric.node_of(id)), std::back_inserter(pending));
  }
  return std::nullopt;
}

Json wait_for_sweep(Control& control, const Arguments& /*arguments*/) {
  std::string reason;
  if (const auto port = first_inactive(control.fabric, control.simulation.manager.has_value()))
    reason = control.names.of(*port) + " is not active";
  if (control.simulation.manager && !control.simulation.manager->is_settled())
    reason = "a sweep is pending";
  if (!control.part<Managers>().are_ready()) reason = "OpenSM is starting";
  return {{"settled", reason.empty()}, {"reason", reason.empty() ? Json() : Json(reason)}};
}

Json list_events(Control& control, const Arguments& /*arguments*/) {
  Json list = Json::array();
  for (const auto& [time, text] : control.events())
    list.push_back({{"time", seconds_of(time)}, {"event", text}});
  return list;
}

Json recap(Control& control, const Arguments& /*arguments*/) {
  constexpr std::size_t events_to_show = 20;
  std::string text = fmt::format("seed: {}\nlatest events:\n", control.setting.seed);
  const auto& events = control.events();
  for (auto event = events.end() - std::min(events.size(), events_to_show); event != events.end();
       ++event) {
    text += fmt::format("  {:.3f} s  {}\n", seconds_of(event->time), event->text);
  }
  text += show_plainly(run_command(control, "status", Json::object()));
  for (const Json& finding : run_command(control, "findings", Json::object())) {
    text += fmt::format("finding: {}\n", finding["text"].get<std::string>());
  }
  unsigned number = 0;
  for (const OpenSm& manager : control.part<Managers>().all()) {
    text += fmt::format("the log of OpenSM {} ends:{}\n", number++, manager.last_words());
  }
  return text;
}

Json advance_clock(Control& control, const Arguments& arguments) {
  if (control.setting.pace != simulation::Pace::manual)
    throw Error("advance needs the manual clock; this fabric follows the real one");
  control.fabric.run_for(arguments.duration("seconds"));
  return {{"time", seconds_of(control.fabric.clock().now())}};
}

}  // namespace

void add_query_commands(Commands& commands) {
  commands.push_back({"status",
                      Effect::query,
                      "Count nodes, links and faults, and say who manages them",
                      {},
                      status});
  commands.push_back({"nodes",
                      Effect::query,
                      "List the nodes",
                      {{"host", Use::option, "Only this host's"}},
                      list_nodes});
  commands.push_back({"node",
                      Effect::query,
                      "Show a node and its ports",
                      {{"node", Use::required, "Its name, id, description or GUID"}},
                      show_node});
  commands.push_back({"port",
                      Effect::query,
                      "Show a port",
                      {{"port", Use::required, "NODE:NUMBER"}},
                      [](Control& control, const Arguments& arguments) {
                        return describe_port(control, control.names.port(arguments.text("port")));
                      }});
  commands.push_back({"links", Effect::query, "List the cables", {}, list_links});
  commands.push_back({"table",
                      Effect::query,
                      "A switch's unicast forwarding table",
                      {{"switch", Use::required, "Its name"}},
                      forwarding_table});
  commands.push_back(
      {"events", Effect::query, "The latest changes that commands have made", {}, list_events});
  commands.push_back({"wait",
                      Effect::query,
                      "Wait until every port that an SM can reach is active",
                      {{"timeout", Use::option, "In seconds", "60"}},
                      wait_for_sweep,
                      [](const Json& result) {
                        return result["settled"]
                                   ? ""
                                   : "not settled: " + result["reason"].get<std::string>() + '\n';
                      },
                      [](const Json& result) { return result["settled"].get<bool>(); }});
  commands.push_back({"advance",
                      Effect::query,
                      "Move the manual clock",
                      {{"seconds", Use::required, "How far"}},
                      advance_clock});
  commands.push_back({"recap",
                      Effect::query,
                      "The seed, the latest events and the end of each SM's log",
                      {},
                      recap,
                      [](const Json& text) { return text.get<std::string>(); }});
}

}  // namespace ibtwin::control
