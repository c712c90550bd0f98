#include "sim/manager/routing/routing.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace ibtwin::manager {

using fabric::PortId;

namespace {

using LinearTable = decltype(fabric::Node::linear_table);

constexpr BatchMask whole_batch = ~BatchMask{0};
/// Going to another switch's table misses the cache, and so costs as much as many entries.
constexpr std::uint64_t work_per_table = 32;

template <class Visit>
void for_each_batch(std::span<const std::uint32_t> switches, Visit visit) {
  for (std::size_t done = 0; done < switches.size(); done += batch_size) {
    visit(switches.subspan(done, std::min(batch_size, switches.size() - done)));
  }
}

std::vector<std::uint32_t> all_switches(const SwitchGraph& graph) {
  std::vector<std::uint32_t> switches(graph.size());
  std::iota(switches.begin(), switches.end(), 0);
  return switches;
}

}  // namespace

void Routing::route(SwitchGraph graph, Lid top) {
  // While the SM's own link is down, the tables and all that is known about them stay.
  if (graph.ranked().empty()) return;
  const SwitchGraph old = std::exchange(graph_, std::move(graph));
  set_top(top);
  number_host_ports();
  if (owns_tables_ && graph_.has_cables_of(old)) {
    route_changes(old, update_targets(all_switches(graph_)));
  } else {
    route_all();
  }
}

void Routing::complete(SwitchGraph graph, Lid top, std::span<const PortId> renumbered) {
  struct Kept {
    LinearTable entries;
    Lid top;
  };
  std::map<NodeId, Kept> kept;
  for (const std::uint32_t index : graph.ranked()) {
    fabric::Node& node = fabric_[graph.node(index)];
    if (node.linear_table.written().empty()) continue;
    kept[graph.node(index)] = {std::exchange(node.linear_table, {}),
                               std::max(top, node.switch_info.get(wire::switch_info::linear_top))};
  }
  if (kept.size() < graph.ranked().size() || !renumbered.empty()) {
    route(std::move(graph), top);
  } else {
    graph_ = std::move(graph);
  }
  for (auto& [id, old] : kept) {
    fabric::Node& node = fabric_[id];
    for (const PortId port : renumbered) {
      for (unsigned path = 0; path <= fabric_[port].path_mask(); ++path) {
        const unsigned lid = raw(fabric_[port].lid(path));
        old.entries.set(lid, node.linear_table[lid]);
      }
    }
    node.linear_table = std::move(old.entries);
    node.switch_info.set(wire::switch_info::linear_top, old.top);
  }
  owns_tables_ = kept.empty() && owns_tables_;
}

bool Routing::update_links(std::span<const PortId> links) {
  if (links.empty()) return true;
  SwitchGraph graph = graph_;
  if (!graph.update_links(fabric_, links)) return false;
  route_changes(std::exchange(graph_, std::move(graph)), {});
  return true;
}

void Routing::update_adapters(std::span<const NodeId> switches, Lid top) {
  if (top != top_) set_top(top);
  Switches indices;
  for (const NodeId id : switches) indices.push_back(graph_.index_of(id));
  for_each_batch(update_targets(indices), [&](Batch batch) {
    TableWriter writer(graph_, distances_, targets_, batch);
    for (const std::uint32_t at : graph_.ranked()) {
      writer.write(at, table(at), whole_batch, whole_batch);
    }
    work_ += 4 * work_per_table * batch.size() * graph_.size();
  });
}

void Routing::route_all() {
  distances_.resize(graph_.size());
  targets_.assign(graph_.size(), {});
  for (const std::uint32_t index : graph_.ranked()) {
    targets_[index] = list_targets(index);
    clear_table(index);
  }
  search_and_write({graph_.ranked().begin(), graph_.ranked().end()},
                   std::vector<bool>(graph_.size(), true));
  work_ += std::uint64_t{graph_.size()} * raw(top_);
  owns_tables_ = true;
}

void Routing::route_changes(const SwitchGraph& old, const Switches& new_targets) {
  Switches changed;
  for (const std::uint32_t index : graph_.ranked()) {
    const bool has_rebooted = fabric_[graph_.node(index)].linear_table.written().empty();
    if (has_rebooted || !old.is_reached(index) ||
        !std::ranges::equal(old.edges(index), graph_.edges(index))) {
      changed.push_back(index);
    }
  }
  // Writing one table alone takes about eight times as long as writing it among all.
  if (changed.size() > 16 + graph_.size() / 8) return route_all();

  std::vector<bool> is_wanted(graph_.size());
  for (const std::uint32_t index : new_targets) is_wanted[index] = true;
  Switches destinations;
  for (const std::uint32_t index : graph_.ranked()) {
    const auto holds = [&](std::uint32_t at) { return distances_.holds(graph_, at, index); };
    if (is_wanted[index] || !old.is_reached(index) || !std::ranges::all_of(changed, holds)) {
      destinations.push_back(index);
    }
  }
  search_and_write(destinations, is_wanted);
  rewrite_tables(changed);
}

/// A switch's exits depend on its own distance and on its neighbours'.
void Routing::search_and_write(const Switches& destinations, const std::vector<bool>& is_wanted) {
  for_each_batch(destinations, [&](Batch batch) {
    BatchMask wanted = 0;
    for (std::size_t bit = 0; bit < batch.size(); ++bit) {
      wanted |= BatchMask{is_wanted[batch[bit]]} << bit;
    }
    const std::vector<Distances::Findings> findings = distances_.search(graph_, batch);
    TableWriter writer(graph_, distances_, targets_, batch);
    for (const std::uint32_t at : graph_.ranked()) {
      Distances::Findings around = findings[at];
      for (const SwitchGraph::Edge& edge : graph_.edges(at)) {
        around.changed |= findings[edge.neighbour].changed;
        around.unlike_previous |= findings[edge.neighbour].unlike_previous;
      }
      if ((wanted | around.changed) == 0) continue;
      writer.write(at, table(at), wanted | around.changed, around.unlike_previous);
    }
    work_ += 16 * work_per_table * graph_.size();
  });
}

void Routing::rewrite_tables(const Switches& switches) {
  if (switches.empty()) return;
  for (const std::uint32_t at : switches) clear_table(at);
  for_each_batch(graph_.ranked(), [&](Batch batch) {
    TableWriter writer(graph_, distances_, targets_, batch);
    for (const std::uint32_t at : switches) writer.write(at, table(at), whole_batch, whole_batch);
  });
  work_ += 8 * switches.size() * raw(top_);
}

/// Leaf by leaf, so that the hosts of one leaf take different routes. Unplugged ones count.
void Routing::number_host_ports() {
  Switches switches = all_switches(graph_);
  std::ranges::stable_sort(switches, {}, [&](std::uint32_t index) { return graph_.tier(index); });
  for (const std::uint32_t index : switches) {
    const fabric::Node& node = fabric_[graph_.node(index)];
    for (unsigned number = 1; number <= node.port_count; ++number) {
      const PortId peer = fabric_[node.port(port_number(number))].peer;
      if (peer == PortId::none) continue;
      if (const fabric::Node& far = fabric_.node_of(peer);
          far.is_switch() || far.is_aggregation_node)
        continue;
      ordinals_.try_emplace(peer, static_cast<std::uint32_t>(ordinals_.size()));
    }
  }
}

std::vector<Target> Routing::list_targets(std::uint32_t index) const {
  std::vector<Target> targets;
  if (!graph_.is_reached(index)) return targets;
  const auto add = [&](PortId id, PortNumber last_exit) {
    const fabric::Port& port = fabric_[id];
    if (!is_unicast(port.lid())) return;
    const auto host = ordinals_.find(id);
    const std::uint32_t ordinal = host == ordinals_.end() ? index : host->second;
    for (unsigned path = 0; path <= port.path_mask(); ++path) {
      targets.push_back({ordinal + path, port.lid(path), last_exit});
    }
  };
  const fabric::Node& node = fabric_[graph_.node(index)];
  add(node.first_port, PortNumber::management);
  for (unsigned number = 1; number <= node.port_count; ++number) {
    const fabric::Port& port = fabric_[node.port(port_number(number))];
    if (is_up(port) && !fabric_.node_of(port.peer).is_switch()) add(port.peer, port.number);
  }
  return targets;
}

Routing::Switches Routing::update_targets(const Switches& switches) {
  Switches with_new_targets;
  std::vector<Lid> gone;
  for (const std::uint32_t index : switches) {
    const std::vector<Target> old = std::exchange(targets_[index], list_targets(index));
    const std::vector<Target>& now = targets_[index];
    if (now == old) continue;
    std::size_t kept = 0;
    for (const Target& target : old) {
      if (std::ranges::find(now, target) == now.end()) {
        gone.push_back(target.lid);
      } else {
        ++kept;
      }
    }
    if (now.size() > kept) with_new_targets.push_back(index);
  }
  if (gone.empty()) return with_new_targets;
  for (const std::uint32_t at : graph_.ranked()) {
    LinearTable& entries = fabric_[graph_.node(at)].linear_table;
    for (const Lid lid : gone) entries.set(raw(lid), PortNumber::none);
  }
  work_ += (work_per_table + gone.size()) * graph_.size();
  return with_new_targets;
}

void Routing::set_top(Lid top) {
  top_ = top;
  for (const std::uint32_t index : graph_.ranked()) {
    fabric_[graph_.node(index)].switch_info.set(wire::switch_info::linear_top, top);
  }
}

std::span<PortNumber> Routing::table(std::uint32_t index) {
  LinearTable& entries = fabric_[graph_.node(index)].linear_table;
  // It grows in one step, with a little room for ports that come later.
  constexpr std::size_t step = 128;
  entries.reserve((raw(top_) / step + 1) * step);
  return entries.first(raw(top_) + std::size_t{1});
}

void Routing::clear_table(std::uint32_t index) {
  // Copying keeps the memory. If it were freed, it would lie idle in the heap of another thread.
  const LinearTable empty;
  fabric_[graph_.node(index)].linear_table = empty;
}

}  // namespace ibtwin::manager
