// Changes to a fabric that nothing undoes.
#include "sim/control/command.hpp"
#include "sim/fabric/links.hpp"

namespace ibtwin::control {
namespace {

Json reboot(Simulation& simulation, const Arguments& arguments) {
  const auto nodes = faults::PowerOff::named(arguments.text("node"), simulation.names).nodes;
  for (const NodeId node : nodes) simulation.cabling.cut_power(node);
  for (const NodeId node : nodes) simulation.cabling.restore_power(node);
  return {};
}

Json add_node(Simulation& simulation, const Arguments& arguments) {
  const auto type = static_cast<NodeType>(
      arguments.choice("type", {{"adapter", 1}, {"switch", 2}, {"router", 3}}));
  const auto rate = parse_rate(arguments.text("rate"));
  if (!rate) arguments.refuse("rate", "a width and a speed, as in 4xEDR");
  const unsigned usual_ports = type == NodeType::switch_node ? 36 : 1;
  const unsigned ports =
      arguments.has("ports") ? arguments.integer("ports", 1, max_ports) : usual_ports;
  topology::Node node = topology::make_node(type, arguments.text("name"), ports, *rate);
  node.device_id = static_cast<std::uint16_t>(arguments.integer("device_id", 0, UINT16_MAX));
  for (const NodeId other : simulation.topology.nodes()) {
    if (simulation.names.of(other) == node.id)
      throw Error(fmt::format(R"(there is a node "{}" already)", node.id));
  }
  return {{"node", simulation.names.of(simulation.cabling.add(node))}};
}

Json connect_ports(Simulation& simulation, const Arguments& arguments) {
  const auto named = [&](const char* end) {
    const fabric::PortId port = simulation.names.port(arguments.text(end));
    if (simulation.cabling.removed.contains(simulation.fabric[port].node))
      arguments.refuse(end, "on a node that has not been removed");
    return port;
  };
  const fabric::PortId one = named("port");
  simulation.cabling.connect(one, named("other"));
  return {};
}

Json disconnect_port(Simulation& simulation, const Arguments& arguments) {
  simulation.faults.disconnect(simulation.names.cable(arguments.text("port")));
  return {};
}

Json link_errors(Simulation& simulation, const Arguments& arguments) {
  const fabric::PortId port = simulation.names.cabled_port(arguments.text("port"));
  const auto kind = static_cast<fabric::LinkError>(
      arguments.choice("kind", {{"physical", 0}, {"buffer-overrun", 1}, {"flow-control", 2}}));
  suffer_errors(simulation.fabric, port, kind,
                static_cast<unsigned>(arguments.integer("count", 1, UINT32_MAX)));
  return {};
}

}  // namespace

void add_change_commands(Commands& commands) {
  commands.push_back({"reboot",
                      Effect::change,
                      "Switch a node off and on",
                      "reboot spine0",
                      {{"node", Use::required, "A node, or a host for all its adapters"}},
                      reboot});
  commands.push_back({"add-node",
                      Effect::change,
                      "Add a node, without cables",
                      "add-node spine2 --type switch --ports 8",
                      {{"name", Use::required, "Its id and description"},
                       {"type", Use::option, "adapter, switch or router", "adapter"},
                       {"ports", Use::option, "How many; 36 on a switch and 1 otherwise"},
                       {"rate", Use::option, "The best that its ports can do", "4xHDR"},
                       {"device_id", Use::option, "Chooses its model", "0"}},
                      add_node});
  commands.push_back(
      {"connect",
       Effect::change,
       "Lay a new cable between two free ports",
       "connect spine2:1 leaf0:3",
       {{"port", Use::required, "One end"}, {"other", Use::required, "The other end"}},
       connect_ports});
  commands.push_back({"disconnect",
                      Effect::change,
                      "Take a cable away, so that its ports are free",
                      "disconnect leaf0:8",
                      {{"port", Use::required, "Either end of the cable"}},
                      disconnect_port});
  commands.push_back(
      {"link-errors",
       Effect::change,
       "A burst of errors at a port; past its threshold it sends a trap",
       "link-errors leaf0:1 20",
       {{"port", Use::required, "Any port"},
        {"count", Use::required, "How many"},
        {"kind", Use::option, "physical, buffer-overrun or flow-control", "physical"}},
       link_errors});
}

}  // namespace ibtwin::control
