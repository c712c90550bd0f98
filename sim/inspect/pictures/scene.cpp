#include "sim/inspect/pictures/scene.hpp"

#include <fmt/core.h>

#include "sim/wire/performance.hpp"

namespace ibtwin::inspect {
namespace {

void check_drawable(const topology::Topology& topology) {
  if (topology.node_count() <= max_drawn_nodes) return;
  throw Error(fmt::format("a picture holds at most {} nodes, and this fabric has {}",
                          max_drawn_nodes, topology.node_count()));
}

/// A managed switch describes itself as MF0;NAME:MODEL/U1, and in a director as .../L03/U1.
std::string label_for(std::string name) {
  const std::size_t colon = name.rfind(':');
  if (!name.starts_with("MF0;") || colon == std::string::npos) return name;
  const std::size_t board = name.find('/', colon);
  const std::size_t chip = name.rfind('/');
  return name.substr(4, colon - 4) + (board == chip ? "" : name.substr(board, chip - board));
}

Scene::Health health_of(const fabric::Port& one, const fabric::Port& other, Rate best) {
  const wire::PortState state = std::min(one.state(), other.state());
  if (state == wire::PortState::down) return Scene::Health::down;
  if (state != wire::PortState::active) return Scene::Health::init;
  if (hundreds_of_megabits(one.rate()) < hundreds_of_megabits(best)) return Scene::Health::slow;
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

Scene scene_of(const topology::Topology& topology, const fabric::Fabric& fabric, const Names& names,
               const std::set<NodeId>& left_out) {
  check_drawable(topology);
  Scene scene{.is_live = true};
  std::vector<std::size_t> places(topology.node_count());
  for (const NodeId id : topology.nodes()) {
    if (left_out.contains(id)) continue;
    places[raw(id)] = scene.nodes.size();
    scene.nodes.push_back({.id = id,
                           .type = fabric[id].type,
                           .name = names.of(id),
                           .label = label_for(names.of(id)),
                           .description = fabric[id].description,
                           .powered = !fabric.faults().is_off(id)});
  }
  for (const topology::Link& link : topology.links()) {
    if (left_out.contains(link.one.node) || left_out.contains(link.other.node)) continue;
    const fabric::PortId one = fabric[link.one.node].port(link.one.port);
    const fabric::PortId other = fabric[one].peer;
    const Rate best = topology.rate(link);
    scene.cables.push_back({.one = places[raw(link.one.node)],
                            .other = places[raw(link.other.node)],
                            .port = one,
                            .title = fmt::format("{} – {}", names.of(one), names.of(other)),
                            .health = health_of(fabric[one], fabric[other], best),
                            .best_rate = best});
  }
  return scene;
}

Scene scene_of(const topology::Topology& topology) {
  check_drawable(topology);
  const topology::Hosts hosts(topology);
  const fabric::Fabric fabric(topology);
  Scene scene = scene_of(topology, fabric, Names(topology, hosts, fabric), {});
  scene.is_live = false;
  for (Scene::Cable& cable : scene.cables) cable.health = Scene::Health::active;
  return scene;
}

}  // namespace ibtwin::inspect
