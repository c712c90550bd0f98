#include "sim/control/cabling.hpp"
#include "sim/control/fault_list.hpp"

namespace ibtwin::control {
namespace {

using fabric::PortId;

/// A host's name means all its adapters. Any other name means one node.
std::vector<NodeId> powered_together(Control& control, const std::string& name) {
  const NodeId node = control.names.node(name);
  const topology::Host& host = control.simulation.hosts[control.simulation.hosts.host_of(node)];
  if (host.name != name) return {node};
  std::set<NodeId> nodes;
  for (const topology::Device& device : host.devices) nodes.insert(device.node);
  return {nodes.begin(), nodes.end()};
}

Json switch_off(Control& control, const Arguments& arguments, const std::vector<NodeId>& nodes,
                const std::string& key) {
  FaultList& faults = control.part<FaultList>();
  if (Json earlier = faults.find(key); !earlier.is_null()) return earlier;
  Cabling& cabling = control.part<Cabling>();
  for (const NodeId node : nodes) cabling.cut_power(node);
  const auto undo = [&cabling, nodes] {
    for (const NodeId node : nodes) cabling.restore_power(node);
  };
  return faults.add(arguments, undo, key);
}

std::string power_key(const std::vector<NodeId>& nodes) {
  return fault_key(nodes.size() > 1 ? "power-host" : "power", nodes[0]);
}

Json power_off(Control& control, const Arguments& arguments) {
  const std::vector<NodeId> nodes = powered_together(control, arguments.text("node"));
  return switch_off(control, arguments, nodes, power_key(nodes));
}

Json power_on(Control& control, const Arguments& arguments) {
  const std::vector<NodeId> nodes = powered_together(control, arguments.text("node"));
  control.part<FaultList>().undo(power_key(nodes));
  for (const NodeId node : nodes) control.part<FaultList>().undo(power_key({node}));
  return {};
}

Json reboot(Control& control, const Arguments& arguments) {
  const std::vector<NodeId> nodes = powered_together(control, arguments.text("node"));
  for (const NodeId node : nodes) control.part<Cabling>().cut_power(node);
  for (const NodeId node : nodes) control.part<Cabling>().restore_power(node);
  return {};
}

Json remove_adapter(Control& control, const Arguments& arguments) {
  const NodeId node = control.names.node(arguments.text("node"));
  if (control.fabric[node].type != NodeType::adapter) arguments.refuse("node", "an adapter");
  return switch_off(control, arguments, {node}, fault_key("adapter", node));
}

Json insert_adapter(Control& control, const Arguments& arguments) {
  control.part<FaultList>().undo(fault_key("adapter", control.names.node(arguments.text("node"))));
  return {};
}

Json remove_node(Control& control, const Arguments& arguments) {
  const NodeId node = control.names.node(arguments.text("node"));
  FaultList& faults = control.part<FaultList>();
  const std::string key = fault_key("remove", node);
  if (Json earlier = faults.find(key); !earlier.is_null()) return earlier;
  Cabling& cabling = control.part<Cabling>();
  fabric::Fabric& fabric = control.fabric;
  cabling.cut_power(node);
  cabling.removed.insert(node);
  std::vector<std::pair<PortId, PortId>> cables;
  for (unsigned number = 1; number <= fabric[node].port_count; ++number) {
    const PortId port = fabric[node].port(port_number(number));
    if (fabric[port].peer == PortId::none) continue;
    cables.emplace_back(port, fabric[port].peer);
    cabling.disconnect(port);
  }
  const auto undo = [&cabling, &fabric, node, cables] {
    for (const auto& [port, peer] : cables) {
      if (fabric[port].peer == PortId::none && fabric[peer].peer == PortId::none)
        cabling.connect(port, peer);
    }
    cabling.removed.erase(node);
    cabling.restore_power(node);
  };
  return faults.add(arguments, undo, key);
}

Json add_node(Control& control, const Arguments& arguments) {
  const auto type = static_cast<NodeType>(
      arguments.choice("type", {{"adapter", 1}, {"switch", 2}, {"router", 3}}));
  const auto rate = parse_rate(arguments.text("rate"));
  if (!rate) arguments.refuse("rate", "a width and a speed, as in 4xEDR");
  const unsigned usual_ports = type == NodeType::switch_node ? 36 : 1;
  const unsigned ports =
      arguments.has("ports") ? arguments.integer("ports", 1, max_ports) : usual_ports;
  topology::Node node = topology::make_node(type, arguments.text("name"), ports, *rate);
  node.device_id = static_cast<std::uint16_t>(arguments.integer("device_id", 0, UINT16_MAX));
  for (const NodeId other : control.simulation.topology.nodes()) {
    if (control.names.of(other) == node.id)
      throw Error(fmt::format(R"(there is a node "{}" already)", node.id));
  }
  return {{"node", control.names.of(control.part<Cabling>().add(node))}};
}

/// Its ports keep their distance from the node's GUID. The links retrain, so that an SM looks.
void give_guid(Control& control, NodeId id, Guid guid) {
  fabric::Node& node = control.fabric[id];
  const std::uint64_t shift = raw(guid) - raw(node.info.get(wire::node_info::node_guid));
  node.info.set(wire::node_info::node_guid, guid);
  for (unsigned number = node.first_number(); number <= node.port_count; ++number) {
    const PortId port = node.port(port_number(number));
    Guid& own = control.fabric[port].guid;
    if (own != Guid::none) own = Guid{raw(own) + shift};
    control.part<Cabling>().bounce(port);
  }
}

Json change_guid(Control& control, const Arguments& arguments, Guid guid) {
  const NodeId node = control.names.node(arguments.text("node"));
  const std::string key = fault_key("guid", node);
  control.part<FaultList>().undo(key);
  give_guid(control, node, guid);
  const auto undo = [&control, node] {
    give_guid(control, node, control.simulation.topology.node(node).guid);
  };
  return control.part<FaultList>().add(arguments, undo, key);
}

Json set_guid(Control& control, const Arguments& arguments) {
  return change_guid(control, arguments, Guid{arguments.integer("guid", 1)});
}

Json duplicate_guid(Control& control, const Arguments& arguments) {
  const NodeId other = control.names.node(arguments.text("other"));
  if (other == control.names.node(arguments.text("node")))
    arguments.refuse("other", "another node");
  return change_guid(control, arguments,
                     control.fabric[other].info.get(wire::node_info::node_guid));
}

}  // namespace

void add_node_commands(Commands& commands) {
  const Parameter node{"node", Use::required, "A node's name, id, description or GUID"};
  const Parameter machine{"node", Use::required, "A node, or a host for all its adapters"};
  commands.push_back({"power-off", Effect::change, "Switch a node off", {machine}, power_off});
  commands.push_back({"power-on",
                      Effect::change,
                      "Switch it on again; it has forgotten all that an SM set",
                      {machine},
                      power_on});
  commands.push_back({"reboot", Effect::change, "Switch a node off and on", {machine}, reboot});
  commands.push_back({"remove-adapter",
                      Effect::change,
                      "Take an adapter out of its running host",
                      {node},
                      remove_adapter});
  commands.push_back({"insert-adapter", Effect::change, "Put it back", {node}, insert_adapter});
  commands.push_back({"add-node",
                      Effect::change,
                      "Add a node, without cables",
                      {{"name", Use::required, "Its id and description"},
                       {"type", Use::option, "adapter, switch or router", "adapter"},
                       {"ports", Use::option, "How many; 36 on a switch and 1 otherwise"},
                       {"rate", Use::option, "The best that its ports can do", "4xHDR"},
                       {"device_id", Use::option, "Chooses its model", "0"}},
                      add_node});
  commands.push_back(
      {"remove-node", Effect::change, "Take a node and its cables away", {node}, remove_node});
  commands.push_back({"set-guid",
                      Effect::change,
                      "Give a node another GUID",
                      {node, {"guid", Use::required, "Its ports' GUIDs follow"}},
                      set_guid});
  commands.push_back({"duplicate-guid",
                      Effect::change,
                      "Give a node the GUID of another",
                      {node, {"other", Use::required, "The node that has it"}},
                      duplicate_guid});
}

}  // namespace ibtwin::control
