#include "sim/topology/topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "sim/topology/device_model.hpp"
#include "sim/topology/formats/text/encoding.hpp"
#include "sim/topology/graph.hpp"

namespace ibtwin::topology {
namespace {

std::span<const Port> end_ports(const Node& node) {
  return node.is_switch() ? std::span(node.ports).first(1) : std::span(node.ports).subspan(1);
}

std::optional<NodeId> with_node_guid(const Graph& graph, Guid guid) {
  return graph.by_node_guid.find(guid,
                                 [&](NodeId id) { return graph.cabling[raw(id)].guid == guid; });
}

std::optional<NodeId> with_port_guid(const Graph& graph, Guid guid) {
  return graph.by_port_guid.find(guid, [&](NodeId id) {
    return std::ranges::any_of(end_ports(graph.cabling[raw(id)]),
                               [&](const Port& port) { return port.guid == guid; });
  });
}

void check_description(const Node& node, std::string_view description) {
  if (description.size() > max_description) {
    throw Error(fmt::format("the description of \"{}\" has {} bytes; NodeDescription holds {}",
                            node.id, description.size(), max_description));
  }
}

void check_port_count(std::string_view id, std::size_t count) {
  if (count == 0 || count > max_ports) {
    throw Error(fmt::format("\"{}\" must have 1 to {} ports", id, max_ports));
  }
}

void check_port_values(const Port& port) {
  if (is_multicast(port.lid)) {
    throw Error(fmt::format("LID {} is a multicast LID; a port's is below {}", raw(port.lid),
                            raw(Lid::first_multicast)));
  }
  if (port.lmc > max_lmc) throw Error(fmt::format("an LMC must be from 0 to {}", max_lmc));
  if (port.enabled.widths.empty() || port.enabled.speeds.empty()) {
    throw Error("a port must enable at least one width and one speed");
  }
}

void check_host_settings(const Node& node) {
  const bool has_any =
      !node.device_name.empty() || node.numa_node || !node.virtual_functions.empty();
  if (has_any && node.type != NodeType::adapter) {
    throw Error(fmt::format(
        "\"{}\" is no adapter, so it has no device name, NUMA node or virtual functions", node.id));
  }
  for (const std::string* name : {&node.smi_device, &node.device_name}) {
    if (name->empty() || may_name_device(*name)) continue;
    throw Error(
        fmt::format(R"("{}" cannot name a device; use up to 19 letters, digits and _)", *name));
  }
  if (node.virtual_functions.empty()) return;
  if (model_of(node).pci.virtual_function == 0) {
    throw Error(fmt::format("\"{}\" has no virtual functions, since its model, {}, lacks SR-IOV",
                            node.id, model_of(node).name));
  }
  if (node.virtual_functions.size() > max_virtual_functions)
    throw Error(fmt::format("an adapter has at most {} virtual functions", max_virtual_functions));
}

void check_shape(const Node& node) {
  if (node.id.empty()) throw Error("a node's id is empty");
  if (node.id.find('\0') != std::string::npos) throw Error("a node's id holds a NUL");
  check_port_count(node.id, node.ports.size() - 1);
  std::ranges::for_each(node.ports, check_port_values);
  check_description(node, node.description);
  const bool has_ethernet = std::ranges::any_of(node.ports, &Port::is_ethernet);
  if (node.type != NodeType::adapter && (has_ethernet || !node.smi_device.empty())) {
    throw Error(
        fmt::format("\"{}\" is no adapter, so it has no Ethernet port or SMI device", node.id));
  }
  check_host_settings(node);
  if (node.guid == Guid::none) throw Error(fmt::format("\"{}\" has the invalid GUID 0", node.id));
}

}  // namespace

bool may_name_device(std::string_view name) {
  constexpr std::size_t max_device_name = 19;
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  return !name.empty() && name.size() <= max_device_name && std::ranges::all_of(name, is_plain);
}

bool is_default_guid(Guid guid) {
  // A maker's GUIDs begin with its OUI, and so lie far above these.
  constexpr std::uint64_t end = first_guids.back() + max_nodes + max_total_ports;
  return raw(guid) >= first_guids.front() && raw(guid) < end;
}

bool is_slower(Rate one, Rate other) {
  if (one.width == other.width) return one.speed < other.speed;
  return hundreds_of_megabits(one) < hundreds_of_megabits(other);
}

Rate at_most(Rate rate, std::optional<Rate> limit) {
  if (!limit) return rate;
  return {std::min(rate.width, limit->width), std::min(rate.speed, limit->speed)};
}

Node make_node(NodeType type, std::string id, unsigned port_count, Rate rate) {
  check_port_count(id, port_count);
  Node node{.type = type, .id = std::move(id)};
  node.description = fit_description(node.id);
  node.ports.assign(port_count + 1, {.enabled = Rates::up_to(rate)});
  node.ports[0] = {};
  return node;
}

void number_ports(Node& node) {
  if (node.is_switch()) node.ports[0].guid = node.guid;
  for (unsigned number = 1; !node.is_switch() && number <= node.port_count(); ++number) {
    node.ports[number].guid = Guid{raw(node.guid) + number};
  }
}

void set_virtual_function_count(Node& node, std::size_t count) {
  // EUI-64's mark of a GUID that no maker has given out.
  constexpr std::uint64_t locally_administered = 0x0200'0000'0000'0000;
  for (std::uint64_t index = node.virtual_functions.size(); index < count; ++index) {
    const Guid guid{(raw(node.guid) | locally_administered) ^ (index + 1) << 32U};
    node.virtual_functions.push_back({.node_guid = guid, .port_guid = guid});
  }
  node.virtual_functions.resize(count);
}

Topology::Topology() : graph_(std::make_unique<Graph>()) {}
Topology::Topology(const Topology& other) : graph_(std::make_unique<Graph>(*other.graph_)) {}
Topology::Topology(Topology&& other) noexcept = default;
Topology::~Topology() = default;

Topology& Topology::operator=(Topology other) noexcept {
  std::swap(graph_, other.graph_);
  return *this;
}

void Topology::reserve(std::size_t nodes, std::size_t ports) {
  graph_->first_ports.reserve(nodes);
  graph_->peers.reserve(nodes + ports);
  graph_->cabling.m_vertices.reserve(nodes);
  graph_->by_id.reserve(nodes);
  graph_->by_node_guid.reserve(nodes);
  graph_->by_port_guid.reserve(nodes);
}

NodeId Topology::add(Node node) {
  check_shape(node);
  if (node_count() == max_nodes) throw Error(fmt::format("more than {} nodes", max_nodes));
  if (graph_->peers.size() - node_count() + node.port_count() > max_total_ports) {
    throw Error(fmt::format("more than {} ports", max_total_ports));
  }
  if (find(node.id)) throw Error(fmt::format("there is a node \"{}\" already", node.id));
  if (const auto owner = with_node_guid(*graph_, node.guid)) {
    throw Error(fmt::format("\"{}\" has the same GUID as \"{}\", {:#x}", node.id,
                            this->node(*owner).id, raw(node.guid)));
  }

  const auto id = static_cast<NodeId>(node_count());
  graph_->by_id.insert(node.id, id);
  graph_->by_node_guid.insert(node.guid, id);
  graph_->first_ports.push_back(static_cast<std::uint32_t>(graph_->peers.size()));
  graph_->peers.resize(graph_->peers.size() + node.ports.size());
  boost::add_vertex(graph_->cabling);
  graph_->cabling.out_edge_list(raw(id)).reserve(node.port_count());
  const Node& added = graph_->cabling[raw(id)] = std::move(node);
  for (const Port& port : end_ports(added)) {
    if (!with_port_guid(*graph_, port.guid)) graph_->by_port_guid.insert(port.guid, id);
  }
  return id;
}

NodeId Topology::add_with_default_guids(Node node) {
  check_port_count(node.id, node.ports.size() - 1);
  const std::size_t kind = raw(node.type) - 1U;
  const unsigned count = node.is_switch() ? 1 : node.port_count() + 1;
  std::uint64_t first = graph_->next_guids[kind];
  for (std::uint64_t guid = first; guid < first + count; ++guid) {
    if (find(Guid{guid})) first = guid + 1;
  }
  node.guid = node.system_image_guid = Guid{first};
  number_ports(node);
  const NodeId id = add(std::move(node));
  graph_->next_guids[kind] = first + count;
  return id;
}

std::string Topology::name(End end) const {
  return fmt::format("\"{}\" port {}", node(end.node).id, raw(end.port));
}

void Topology::check_cable_port(End end) const {
  const unsigned count = node(end.node).port_count();
  if (end.port == PortNumber::management || raw(end.port) > count) {
    throw Error(fmt::format("{} does not exist; the ports are 1 to {}", name(end), count));
  }
}

void Topology::check_free(End end) const {
  if (const auto taken = peer(end)) {
    throw Error(fmt::format("{} is already cabled to {}", name(end), name(*taken)));
  }
}

void Topology::check_compatible(End one, End other) const {
  for (const End end : {one, other}) {
    check_cable_port(end);
    if (port(end).is_ethernet) throw Error(fmt::format("{} is an Ethernet port", name(end)));
  }
  if (!negotiate(port(one).enabled, port(other).enabled)) {
    throw Error(fmt::format("{} and {} enable no common width and speed", name(one), name(other)));
  }
}

void Topology::connect(End one, End other) {
  check_compatible(one, other);
  check_free(one);
  check_free(other);
  boost::add_edge(raw(one.node), raw(other.node), Link{one, other}, graph_->cabling);
  graph_->peer(one) = other;
  graph_->peer(other) = one;
}

void Topology::disconnect(End end) {
  check_cable_port(end);
  const auto other = peer(end);
  if (!other) throw Error(fmt::format("{} has no cable", name(end)));
  clear_cable_limit(end);
  Graph::Cabling& cabling = graph_->cabling;
  for (const auto edge : boost::make_iterator_range(boost::out_edges(raw(end.node), cabling))) {
    if (cabling[edge].one == end || cabling[edge].other == end) {
      boost::remove_edge(edge, cabling);
      break;
    }
  }
  graph_->peer(end).reset();
  graph_->peer(*other).reset();
}

void Topology::set_description(NodeId node, std::string description) {
  check_description(this->node(node), description);
  graph_->cabling[raw(node)].description = std::move(description);
}

void Topology::configure(NodeId node, const Node& wanted) {
  check_host_settings(wanted);
  Node& changed = graph_->cabling[raw(node)];
  changed.firmware = wanted.firmware;
  changed.device_name = wanted.device_name;
  changed.numa_node = wanted.numa_node;
  changed.virtual_functions = wanted.virtual_functions;
}

void Topology::set_address(End end, Lid lid, unsigned lmc) {
  if (end.port != PortNumber::management) check_cable_port(end);
  check_port_values({.lid = lid, .lmc = lmc});
  Port& changed = graph_->cabling[raw(end.node)].ports[raw(end.port)];
  changed.lid = lid;
  changed.lmc = lmc;
}

void Topology::set_enabled(End end, Rates rates) {
  check_cable_port(end);
  check_port_values({.enabled = rates});
  if (const auto other = peer(end); other && !negotiate(rates, port(*other).enabled)) {
    throw Error(fmt::format("{} and {} enable no common width and speed", name(end), name(*other)));
  }
  graph_->cabling[raw(end.node)].ports[raw(end.port)].enabled = rates;
}

void Topology::set_could_be(End end, Rate best) {
  const auto other = peer(end);
  if (!other) return;
  const Rate running = rate({end, *other});
  const Rate enabled = enabled_rate({end, *other});
  best = {std::max(best.width, enabled.width), std::max(best.speed, enabled.speed)};
  if (best == running) return;
  for (const End each : {end, *other}) {
    Port& changed = graph_->cabling[raw(each.node)].ports[raw(each.port)];
    changed.enabled = Rates::up_to(best);
    changed.enabled.widths.insert(running.width);
    changed.cable_limit = running;
  }
}

void Topology::clear_cable_limit(End end) {
  for (const End each : {end, peer(end).value_or(end)}) {
    graph_->cabling[raw(each.node)].ports[raw(each.port)].cable_limit.reset();
  }
}

const Presets& Topology::presets() const { return graph_->presets; }

Presets& Topology::presets() { return graph_->presets; }

void Topology::set_origin(NodeId node) { graph_->origin = node; }

std::size_t Topology::node_count() const { return boost::num_vertices(graph_->cabling); }

std::vector<NodeId> Topology::nodes() const {
  std::vector<NodeId> ids(node_count());
  std::ranges::generate(ids, [next = 0U]() mutable { return NodeId{next++}; });
  return ids;
}

const Node& Topology::node(NodeId id) const { return graph_->cabling[raw(id)]; }

const Port& Topology::port(End end) const { return node(end.node).ports[raw(end.port)]; }

std::optional<NodeId> Topology::origin() const { return graph_->origin; }

std::optional<NodeId> Topology::find(const std::string& id) const {
  return graph_->by_id.find(id, [&](NodeId each) { return node(each).id == id; });
}

std::optional<NodeId> Topology::find(Guid guid) const {
  const auto owner = with_node_guid(*graph_, guid);
  return owner ? owner : with_port_guid(*graph_, guid);
}

std::vector<Link> Topology::links() const {
  std::vector<Link> links;
  links.reserve(boost::num_edges(graph_->cabling));
  for (const auto edge : boost::make_iterator_range(boost::edges(graph_->cabling))) {
    links.push_back(graph_->cabling[edge]);
  }
  return links;
}

std::optional<End> Topology::peer(End end) const { return graph_->peer(end); }

Rate Topology::rate(const Link& link) const {
  return at_most(at_most(enabled_rate(link), port(link.one).cable_limit),
                 port(link.other).cable_limit);
}

Rate Topology::enabled_rate(const Link& link) const {
  // connect() has refused any link without a common rate.
  return negotiate(port(link.one).enabled, port(link.other).enabled).value_or(Rate{});
}

}  // namespace ibtwin::topology
