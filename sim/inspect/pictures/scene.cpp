#include "sim/inspect/pictures/scene.hpp"

#include <fmt/format.h>

#include <map>

#include "sim/topology/checks/outliers.hpp"
#include "sim/topology/device_model.hpp"
#include "sim/wire/performance.hpp"

namespace ibtwin::inspect {
namespace {

void check_drawable(const topology::Topology& topology) {
  if (topology.node_count() <= max_drawn_nodes) return;
  throw Error(fmt::format("a picture holds at most {} nodes, and this fabric has {}",
                          max_drawn_nodes, topology.node_count()));
}

Scene::Node scene_node(const topology::Topology& topology, const topology::Hosts& hosts,
                       NodeId id) {
  const topology::Node& node = topology.node(id);
  return {.id = id,
          .type = node.type,
          .name = hosts.name_of(id),
          .label = hosts.label_of(id),
          .host = hosts[hosts.host_of(id)].name,
          .description = node.description,
          .model = model_of(node).name,
          .guid = node.guid};
}

constexpr std::size_t not_in_scene = SIZE_MAX;

/// For each NodeId, its index in the scene.
std::vector<std::size_t> indexes_in(const Scene& scene, const topology::Topology& topology) {
  std::vector<std::size_t> indexes(topology.node_count(), not_in_scene);
  for (std::size_t index = 0; index < scene.nodes.size(); ++index)
    indexes[raw(scene.nodes[index].id)] = index;
  return indexes;
}

/// Adds nothing if the scene lacks one of the ends.
void add_cable(Scene& scene, const std::vector<std::size_t>& indexes, const topology::Link& link,
               Rate rate, Scene::Health health) {
  const std::size_t one = indexes[raw(link.one.node)];
  const std::size_t other = indexes[raw(link.other.node)];
  if (one == not_in_scene || other == not_in_scene) return;
  scene.cables.push_back({one, other, link.one.port, link.other.port, health, rate, rate});
}

topology::End first_end(const Scene& scene, const Scene::Cable& cable) {
  return {scene.nodes[cable.one].id, cable.one_port};
}

Scene::Health health_of(const fabric::Port& one, const fabric::Port& other, Rate best) {
  const wire::PortState state = std::min(one.state(), other.state());
  if (state == wire::PortState::down) return Scene::Health::down;
  if (state != wire::PortState::active) return Scene::Health::init;
  if (topology::is_slower(one.rate(), best)) return Scene::Health::slow;
  return error_counts(one).empty() && error_counts(other).empty() ? Scene::Health::active
                                                                  : Scene::Health::errors;
}

}  // namespace

std::vector<ErrorCount> error_counts(const fabric::Port& port) {
  using fabric::Counter;
  std::vector<ErrorCount> counts;
  for (Counter counter = Counter::symbol_errors; counter <= Counter::vl15_dropped;
       counter = counter + 1) {
    if (const std::uint64_t value = port.since_reset(wire::pma::port_counters, counter))
      counts.push_back({name_of(counter), value});
  }
  return counts;
}

Scene scene_of(const topology::Topology& topology, const topology::Hosts& hosts,
               const std::set<NodeId>& left_out) {
  check_drawable(topology);
  Scene scene;
  for (const NodeId id : topology.nodes()) {
    if (!left_out.contains(id) && !is_aggregation_node(topology.node(id)))
      scene.nodes.push_back(scene_node(topology, hosts, id));
  }
  const std::vector<std::size_t> indexes = indexes_in(scene, topology);
  for (const topology::Link& link : topology.links())
    add_cable(scene, indexes, link, topology.rate(link), Scene::Health::active);

  std::map<topology::End, Rate> expected;
  for (const topology::SlowLink& slow : slow_links(topology))
    expected[slow.link.one] = slow.expected;
  for (Scene::Cable& cable : scene.cables) {
    const auto found = expected.find(first_end(scene, cable));
    if (found == expected.end()) continue;
    cable.health = Scene::Health::slow;
    cable.best_rate = found->second;
  }
  return scene;
}

Scene live_scene(const topology::Topology& topology, const topology::Hosts& hosts,
                 const fabric::Fabric& fabric, const std::set<NodeId>& left_out) {
  Scene scene = scene_of(topology, hosts, left_out);
  scene.kind = Scene::Kind::live;
  for (Scene::Node& node : scene.nodes) {
    node.description = fabric[node.id].description;
    node.guid = fabric[node.id].info.get(wire::node_info::node_guid);
    node.powered = !fabric.faults().is_off(node.id);
  }
  for (Scene::Cable& cable : scene.cables) {
    const fabric::Port& one = fabric[fabric[scene.nodes[cable.one].id].port(cable.one_port)];
    cable.rate = one.rate();
    cable.health = health_of(one, fabric[one.peer], cable.best_rate);
  }
  return scene;
}

Scene scene_of(const topology::Diff& diff, const topology::NamedTopology& old,
               const topology::NamedTopology& fresh) {
  check_drawable(old.topology);
  Scene scene = scene_of(fresh.topology, fresh.hosts);
  scene.kind = Scene::Kind::change;
  std::set<topology::End> added;
  std::map<topology::End, Rate> earlier_rates;
  std::vector<topology::Link> gone = diff.missing;
  for (const auto& [one, other] : diff.added) added.insert({one, other});
  for (const auto& [before, after] : diff.moved) {
    gone.push_back(before);
    added.insert({after.one, after.other});
  }
  for (const auto& [before, after] : diff.slower)
    earlier_rates[after.one] = earlier_rates[after.other] = old.topology.rate(before);
  for (Scene::Cable& cable : scene.cables) {
    const auto earlier = earlier_rates.find(first_end(scene, cable));
    const bool is_slower = earlier != earlier_rates.end();
    cable.best_rate = is_slower ? earlier->second : cable.rate;
    cable.health = is_slower ? Scene::Health::slow : Scene::Health::active;
    if (added.contains(first_end(scene, cable))) cable.health = Scene::Health::added;
  }

  const std::vector<std::size_t> new_indexes = indexes_in(scene, fresh.topology);
  for (const NodeId id : diff.added_nodes) scene.nodes[new_indexes[raw(id)]].is_added = true;
  std::vector<std::size_t> old_indexes(old.topology.node_count(), not_in_scene);
  for (const NodeId id : old.topology.nodes()) {
    if (const auto partner = diff.matching.in_new[raw(id)])
      old_indexes[raw(id)] = new_indexes[raw(*partner)];
  }
  for (const NodeId id : diff.missing_nodes) {
    old_indexes[raw(id)] = scene.nodes.size();
    scene.nodes.push_back(scene_node(old.topology, old.hosts, id));
    scene.nodes.back().powered = false;
  }
  for (const topology::Link& link : gone)
    add_cable(scene, old_indexes, link, old.topology.rate(link), Scene::Health::down);
  return scene;
}

}  // namespace ibtwin::inspect
