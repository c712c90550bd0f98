// Faults of a whole node: its power, its presence and its GUIDs.
#include "sim/faults/active_faults.hpp"

namespace ibtwin::faults {
namespace {

/// Its ports keep their distance from the node's GUID. The links retrain, so that an SM looks.
void give_guid(Context& context, NodeId id, Guid guid) {
  fabric::Node& node = context.fabric[id];
  const std::uint64_t shift = raw(guid) - raw(node.info.get(wire::node_info::node_guid));
  node.info.set(wire::node_info::node_guid, guid);
  for (const PortId port : node.ports()) {
    Guid& own = context.fabric[port].guid;
    if (own != Guid::none) own = Guid{raw(own) + shift};
    context.cabling.bounce(port);
  }
}

Fault load_power_off(const Arguments& arguments, const Names& names) {
  return PowerOff::named(arguments.text("node"), names);
}

Fault load_remove_adapter(const Arguments& arguments, const Names& names) {
  const NodeId node = names.node(arguments.text("node"));
  if (names.fabric()[node].type != NodeType::adapter) arguments.refuse("node", "an adapter");
  return PowerOff{.nodes = {node}, .scope = PowerOff::Scope::adapter};
}

Fault load_remove_node(const Arguments& arguments, const Names& names) {
  return RemoveNode{.node = names.node(arguments.text("node"))};
}

Fault load_set_guid(const Arguments& arguments, const Names& names) {
  return SetGuid{.node = names.node(arguments.text("node")),
                 .guid = Guid{arguments.integer("guid", 1)}};
}

Fault load_duplicate_guid(const Arguments& arguments, const Names& names) {
  const NodeId node = names.node(arguments.text("node"));
  const NodeId other = names.node(arguments.text("other"));
  if (other == node) arguments.refuse("other", "another node");
  return SetGuid{.node = node, .guid = names.fabric()[other].info.get(wire::node_info::node_guid)};
}

Fault load_set_port_guid(const Arguments& arguments, const Names& names) {
  const PortId port = names.port(arguments.text("port"));
  if (names.fabric().node_of(port).is_switch())
    arguments.refuse("port", "an adapter's or a router's");
  return SetPortGuid{.port = port, .guid = Guid{arguments.integer("guid", 1)}};
}

}  // namespace

PowerOff PowerOff::named(const std::string& name, const Names& names) {
  const NodeId node = names.node(name);
  const topology::Host& host = names.hosts()[names.hosts().host_of(node)];
  std::set<NodeId> all;
  for (const topology::Device& device : host.devices) all.insert(device.node);
  if (host.name != name || all.size() == 1) return {.nodes = {node}};
  return {.nodes = {all.begin(), all.end()}, .scope = Scope::host};
}

Saved PowerOff::save(const Names& names) const {
  const std::string& host = names.hosts()[names.hosts().host_of(nodes[0])].name;
  return {scope == Scope::adapter ? "remove-adapter" : "power-off",
          {{"node", scope == Scope::host ? host : names.id_of(nodes[0])}}};
}

void PowerOff::apply(Context& context) const {
  for (const NodeId node : nodes) context.cabling.cut_power(node);
}

void PowerOff::undo(Context& context) const {
  for (const NodeId node : nodes) context.cabling.restore_power(node);
}

/// The host may have gained an adapter since, which still has power.
void PowerOff::suspend(Context& context, Json& state) const {
  for (const NodeId node : nodes) state["nodes"].push_back(context.names.id_of(node));
}

void PowerOff::resume(Context& context, const Json& state) {
  const auto ids = state.value("nodes", std::vector<std::string>());
  if (!ids.empty()) nodes.clear();
  for (const std::string& id : ids) nodes.push_back(context.names.node(id));
  if (scope == Scope::host && nodes.size() == 1) scope = Scope::node;
  for (const NodeId node : nodes) context.cabling.mark_off(node);
}

Saved RemoveNode::save(const Names& names) const {
  return {"remove-node", {{"node", names.id_of(node)}}};
}

void RemoveNode::apply(Context& context) {
  context.cabling.cut_power(node);
  context.cabling.removed.insert(node);
  for (const PortId port : context.fabric[node].ports()) {
    if (context.fabric[port].peer == PortId::none) continue;
    cables.emplace_back(port, context.fabric[port].peer);
    context.faults.disconnect(port);
  }
}

void RemoveNode::undo(Context& context) const {
  for (const auto& [port, peer] : cables) {
    try {
      context.cabling.connect(port, peer);
    } catch (const Error&) {  // NOLINT(*-empty-catch)
      // The peer has another cable by now, and keeps it.
    }
  }
  context.cabling.removed.erase(node);
  context.cabling.restore_power(node);
}

void RemoveNode::suspend(Context& context, Json& state) const {
  state["cables"] = Json::array();
  for (const auto& [port, peer] : cables)
    state["cables"].push_back(Json::array({context.names.id_of(port), context.names.id_of(peer)}));
}

void RemoveNode::resume(Context& context, const Json& state) {
  for (const Json& ends : state.at("cables"))
    cables.emplace_back(context.names.port(ends.at(0)), context.names.port(ends.at(1)));
  context.cabling.mark_off(node);
  context.cabling.removed.insert(node);
}

Saved SetGuid::save(const Names& names) const {
  return {"set-guid", {{"node", names.id_of(node)}, {"guid", guid_text(guid)}}};
}

void SetGuid::apply(Context& context) const { give_guid(context, node, guid); }

void SetGuid::undo(Context& context) const {
  give_guid(context, node, context.cabling.topology().node(node).guid);
}

Saved SetPortGuid::save(const Names& names) const {
  return {"set-port-guid", {{"port", names.id_of(port)}, {"guid", guid_text(guid)}}};
}

void SetPortGuid::apply(Context& context) const {
  context.fabric[port].guid = guid;
  context.cabling.bounce(port);
}

void SetPortGuid::undo(Context& context) const {
  const Guid own = context.cabling.topology().port(context.cabling.end_of(port)).guid;
  SetPortGuid{.port = port, .guid = own}.apply(context);
}

Kinds node_faults() {
  const Parameter node{"node", Use::required, "A node's name, id, description or GUID"};
  return {
      {"power-off",
       "Switch a node off",
       "power-off spine0",
       {{"node", Use::required, "A node, or a host for all its adapters"}},
       load_power_off},
      {"remove-adapter",
       "Take an adapter out of its running host",
       "remove-adapter host1",
       {node},
       load_remove_adapter},
      {"remove-node",
       "Take a node and its cables away",
       "remove-node spine0",
       {node},
       load_remove_node},
      {"set-guid",
       "Give a node another GUID",
       "set-guid host1 0x2c90300000001",
       {node, {"guid", Use::required, "Its ports' GUIDs follow"}},
       load_set_guid},
      {"duplicate-guid",
       "Give a node the GUID of another",
       "duplicate-guid host1 host2",
       {node, {"other", Use::required, "The node that has it"}},
       load_duplicate_guid},
      {"set-port-guid",
       "Give one port another GUID",
       "set-port-guid host1 0x2c90300000002",
       {{"port", Use::required, "NODE:NUMBER"}, {"guid", Use::required, "The node keeps its own"}},
       load_set_port_guid}};
}

}  // namespace ibtwin::faults
