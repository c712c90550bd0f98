#include "sim/arguments/words.hpp"
#include "sim/control/describe.hpp"
#include "sim/control/event_log.hpp"

namespace ibtwin::control {
namespace {

using fabric::PortId;
using wire::PortState;

const char* state_name(PortState state) {
  return std::array{"", "Down", "Init", "Armed", "Active"}.at(raw(state));
}

Json describe_node(const Simulation& simulation, NodeId id) {
  const fabric::Node& node = simulation.fabric[id];
  return {{"node", simulation.names.of(id)},
          {"type", std::array{"", "adapter", "switch", "router"}.at(raw(node.type))},
          {"host", simulation.hosts[simulation.hosts.host_of(id)].name},
          {"guid", guid_text(node.info.get(wire::node_info::node_guid))},
          {"port_count", node.port_count},
          {"powered", !simulation.fabric.faults().is_off(id)},
          {"model", node.model->name},
          {"id", simulation.topology.node(id).id},
          {"description", node.description}};
}

Json list_nodes(Simulation& simulation, const Arguments& arguments) {
  const topology::Hosts& hosts = simulation.hosts;
  const HostId wanted = simulation.names.host(arguments.text("host"));
  Json list = Json::array();
  for (const NodeId id : simulation.topology.nodes()) {
    if (!simulation.cabling.removed.contains(id) &&
        (!arguments.has("host") || wanted == hosts.host_of(id)))
      list.push_back(describe_node(simulation, id));
  }
  return list;
}

Json show_node(Simulation& simulation, const Arguments& arguments) {
  return describe_whole_node(simulation, simulation.names.node(arguments.text("node")));
}

Json show_counters(Simulation& simulation, const Arguments& arguments) {
  const fabric::Port& port = simulation.fabric[simulation.names.port(arguments.text("port"))];
  Json values = Json::object();
  for (const wire::CounterNames& each : wire::counter_names())
    if (!each.sysfs.empty()) values[each.sysfs] = port.counters[each.counter];
  return values;
}

Json list_links(Simulation& simulation) {
  Json list = Json::array();
  for (const topology::Link& link : simulation.topology.links()) {
    const PortId one = simulation.fabric[link.one.node].port(link.one.port);
    const fabric::Port& port = simulation.fabric[one];
    list.push_back(
        {{"from", simulation.names.of(one)},
         {"to", simulation.names.of(port.peer)},
         {"state", state_name(std::min(port.state(), simulation.fabric[port.peer].state()))},
         {"rate", port.state() == PortState::down ? Json() : Json(name(port.rate()))}});
  }
  return list;
}

Json forwarding_table(Simulation& simulation, const Arguments& arguments) {
  const fabric::Node& node = simulation.fabric[simulation.names.node(arguments.text("switch"))];
  if (!node.is_switch()) arguments.refuse("switch", "a switch");
  Json entries = Json::array();
  for (unsigned lid = 1; lid <= raw(node.switch_info.get(wire::switch_info::linear_top)); ++lid) {
    if (node.linear_table[lid] != PortNumber::none)
      entries.push_back({{"lid", lid}, {"port", raw(node.linear_table[lid])}});
  }
  return entries;
}

Json status(Simulation& simulation) {
  std::array<std::size_t, raw(PortState::active) + 1> by_state{};
  Json sm_ports = Json::array();
  for (const NodeId id : simulation.topology.nodes()) {
    for (const PortId port : simulation.fabric[id].ports()) {
      const fabric::Port& one = simulation.fabric[port];
      if (one.shows_sm()) sm_ports.push_back(simulation.names.of(port));
      if (one.peer != PortId::none && port < one.peer)
        ++by_state.at(raw(std::min(one.state(), simulation.fabric[one.peer].state())));
    }
  }
  const auto& built_in = simulation.manager;
  return {{"nodes", simulation.fabric.node_count() - simulation.cabling.removed.size()},
          {"links_active", by_state[raw(PortState::active)]},
          {"links_init", by_state[raw(PortState::init)] + by_state[raw(PortState::armed)]},
          {"links_down", by_state[raw(PortState::down)]},
          {"builtin_sm", !built_in               ? "off"
                         : built_in->is_master() ? "master"
                                                 : "yielded"},
          {"sm_ports", sm_ports},
          {"faults", simulation.faults.all().size()},
          {"seed", simulation.faults.seed},
          {"time", seconds_of(simulation.fabric.clock().now())}};
}

/// The first port that an SM can reach, and that passes the test. Without any SM, every port
/// counts.
std::optional<PortId> find_managed_port(const Simulation& simulation,
                                        const std::function<bool(PortId)>& test) {
  const fabric::Fabric& fabric = simulation.fabric;
  std::vector<PortId> all;
  for (unsigned node = 0; node < fabric.node_count(); ++node)
    std::ranges::copy(fabric[NodeId{node}].ports(), std::back_inserter(all));
  std::vector<PortId> pending;
  std::ranges::copy_if(all, std::back_inserter(pending),
                       [&](PortId port) { return fabric[port].shows_sm(); });
  if (pending.empty() && !simulation.manager) pending = all;
  for (std::vector<bool> seen(all.size()); !pending.empty();) {
    const PortId id = pending.back();
    pending.pop_back();
    if (seen[raw(id)] || fabric[id].state() == PortState::down) continue;
    seen[raw(id)] = true;
    if (test(id)) return id;
    if (fabric[id].peer != PortId::none) pending.push_back(fabric[id].peer);
    pending.push_back(fabric.end_port(id));
    if (fabric[id].number == PortNumber::management)
      std::ranges::copy(fabric.node_of(id).ports(), std::back_inserter(pending));
  }
  return std::nullopt;
}

/// A switch keeps that bit from a change of one of its links until an SM has swept it.
std::string why_opensm_is_behind(const Simulation& simulation, SubnetManagers& managers) {
  const auto port = find_managed_port(simulation, [&](PortId id) {
    return simulation.fabric.node_of(id).switch_info.get(wire::switch_info::port_state_change);
  });
  const bool are_idle = managers.are_idle();
  if (port)
    return "no SM has seen the change at " + simulation.names.of(simulation.fabric[*port].node);
  return are_idle ? "" : "an SM is at work, or none is master";
}

Json wait_for_sweep(Simulation& simulation, SubnetManagers& managers, const Arguments& arguments) {
  std::string reason;
  if (arguments.flag("caught_up") && !(simulation.manager && simulation.manager->is_master()))
    reason = why_opensm_is_behind(simulation, managers);
  const auto is_inactive = [&](PortId id) {
    return simulation.fabric[id].state() != PortState::active;
  };
  if (const auto port = find_managed_port(simulation, is_inactive))
    reason = simulation.names.of(*port) + " is not active";
  if (simulation.manager && !simulation.manager->is_settled()) reason = "a sweep is pending";
  if (!managers.are_ready()) reason = "OpenSM is starting";
  return {{"settled", reason.empty()}, {"reason", reason.empty() ? Json() : Json(reason)}};
}

Json list_events(const EventLog& log) {
  Json list = Json::array();
  for (const auto& [time, text] : log.events())
    list.push_back({{"time", seconds_of(time)}, {"event", text}});
  return list;
}

Json recap(Simulation& simulation, const EventLog& log, SubnetManagers& managers) {
  constexpr std::size_t events_to_show = 20;
  std::string text = fmt::format("seed: {}\nlatest events:\n", simulation.faults.seed);
  const auto& events = log.events();
  for (auto event = events.end() - std::min(events.size(), events_to_show); event != events.end();
       ++event) {
    text += fmt::format("  {:.3f} s  {}\n", seconds_of(event->time), event->text);
  }
  text += show_plainly(status(simulation));
  for (const Json& finding : list_findings(simulation, managers)) {
    text += fmt::format("finding: {}\n", finding["text"].get<std::string>());
  }
  for (unsigned number = 0; number < managers.count(); ++number)
    text += fmt::format("the log of OpenSM {} ends:{}\n", number, managers.log_tail(number));
  return text;
}

Json show_clock(Simulation& simulation, const AttachedPrograms& programs) {
  return {{"time", seconds_of(simulation.fabric.clock().now())},
          {"shared_file", programs.clock_file().empty() ? Json() : Json(programs.clock_file())}};
}

Json allow_jump(Simulation& simulation, AttachedPrograms& programs, const Arguments& arguments) {
  if (!programs.allow_clock_jump(arguments.duration("seconds")))
    throw Error("allow-jump needs the shared clock; start the fabric with --shared-clock");
  return show_clock(simulation, programs);
}

Json advance_clock(Simulation& simulation, const Pace& pace, const Arguments& arguments) {
  if (pace != Pace::manual)
    throw Error("advance needs the manual clock; this fabric follows the real one");
  simulation.fabric.run_for(arguments.duration("seconds"));
  return {{"time", seconds_of(simulation.fabric.clock().now())}};
}

}  // namespace

Json describe_port(const Simulation& simulation, PortId id) {
  const fabric::Port& port = simulation.fabric[id];
  const fabric::Port& end_port = simulation.fabric[simulation.fabric.end_port(id)];
  constexpr std::array physical_states{"", "Sleep", "Polling", "Disabled", "Training", "LinkUp"};
  Json p_keys = Json::array();
  for (const PKey key : port.tables().p_keys.written()) {
    if (partition_of(key) != 0) p_keys.push_back(raw(key));
  }
  return {
      {"port", simulation.names.of(id)},
      {"state", state_name(port.state())},
      {"physical_state", physical_states.at(raw(port.info.get(wire::port_info::physical_state)))},
      {"rate", port.state() == PortState::down ? Json() : Json(name(port.rate()))},
      {"peer", port.peer == PortId::none ? Json() : Json(simulation.names.of(port.peer))},
      {"lid", raw(end_port.lid())},
      {"lmc", end_port.info.get(wire::port_info::lmc)},
      {"sm_lid", raw(end_port.info.get(wire::port_info::sm_lid))},
      {"is_sm", port.shows_sm()},
      {"guid", guid_text(end_port.guid)},
      {"p_keys", p_keys}};
}

Json describe_whole_node(const Simulation& simulation, NodeId id) {
  Json node = describe_node(simulation, id);
  for (const PortId port : simulation.fabric[id].ports())
    node["ports"].push_back(describe_port(simulation, port));
  return node;
}

void add_query_commands(Commands& commands) {
  commands.push_back({"status",
                      Effect::query,
                      "Count nodes, links and faults, and say who manages them",
                      "status",
                      {},
                      status});
  commands.push_back({"nodes",
                      Effect::query,
                      "List the nodes",
                      "nodes --host host1",
                      {{"host", Use::option, "Only this host's"}},
                      list_nodes});
  commands.push_back({"node",
                      Effect::query,
                      "Show a node and its ports",
                      "node leaf0",
                      {{"node", Use::required, "Its name, id, description or GUID"}},
                      show_node});
  commands.push_back({"port",
                      Effect::query,
                      "Show a port",
                      "port leaf0:1",
                      {{"port", Use::required, "NODE:NUMBER"}},
                      [](Simulation& simulation, const Arguments& arguments) {
                        return describe_port(simulation,
                                             simulation.names.port(arguments.text("port")));
                      }});
  commands.push_back({"links", Effect::query, "List the cables", "links", {}, list_links});
  commands.push_back({"counters",
                      Effect::query,
                      "A port's totals since its node started, which no reset or width cuts",
                      "counters host1",
                      {{"port", Use::required, "Any port"}},
                      show_counters});
  commands.push_back({"table",
                      Effect::query,
                      "A switch's unicast forwarding table",
                      "table leaf0",
                      {{"switch", Use::required, "Its name"}},
                      forwarding_table});
  commands.push_back({"events",
                      Effect::query,
                      "The latest changes that commands have made",
                      "events",
                      {},
                      list_events});
}

void add_time_commands(Commands& commands) {
  commands.push_back(
      {"wait",
       Effect::query,
       "Wait until every port that an SM can reach is active",
       "wait --caught-up --timeout 2m",
       {{"timeout", Use::option, "In seconds", "60"},
        {"caught_up", Use::flag, "Also until the SM has finished with the last change"}},
       wait_for_sweep,
       [](const Json& result) {
         return result["settled"] ? ""
                                  : "not settled: " + result["reason"].get<std::string>() + '\n';
       },
       [](const Json& result) { return result["settled"].get<bool>(); }});
  commands.push_back({"advance",
                      Effect::query,
                      "Move the manual clock",
                      "advance 200ms",
                      {{"seconds", Use::required, "How far"}},
                      advance_clock});
  commands.push_back({"clock",
                      Effect::query,
                      "The fabric's time, and whether programs share it",
                      "clock",
                      {},
                      show_clock});
  commands.push_back({"allow-jump",
                      Effect::query,
                      "Let the shared clock jump over idle time",
                      "allow-jump 90",
                      {{"seconds", Use::required, "How far from now, at most"}},
                      allow_jump});
  commands.push_back({"recap",
                      Effect::query,
                      "The seed, the latest events and the end of each SM's log",
                      "recap",
                      {},
                      recap,
                      show_text});
}

}  // namespace ibtwin::control
