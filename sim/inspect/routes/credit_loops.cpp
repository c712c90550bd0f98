#include "sim/inspect/routes/credit_loops.hpp"

// For later files of a unity build: Boost 1.74 cannot compile it after its graph headers.
#include <boost/pending/disjoint_sets.hpp>
// The headers that this file needs.
#include <algorithm>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/strong_components.hpp>
#include <boost/range/iterator_range.hpp>
#include <map>
#include <unordered_map>

namespace ibtwin::inspect {
namespace {

using WaitGraph =
    boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                       boost::no_property, std::uint32_t, std::uint32_t>;

/// The shortest cycle through `start`. The search stays within one strongly connected component, so
/// that all searches together visit each channel once.
std::vector<std::uint32_t> shortest_cycle(const WaitGraph& graph,
                                          const std::vector<std::uint32_t>& components,
                                          std::uint32_t start) {
  std::unordered_map<std::uint32_t, std::uint32_t> reached_from;
  std::vector<std::uint32_t> queue{start};
  for (std::size_t done = 0; !reached_from.contains(start); ++done) {
    const std::uint32_t at = queue[done];
    for (const std::uint32_t next : boost::make_iterator_range(adjacent_vertices(at, graph))) {
      if (components[next] == components[start] && reached_from.emplace(next, at).second)
        queue.push_back(next);
    }
  }
  std::vector<std::uint32_t> cycle{reached_from[start]};
  while (cycle.back() != start) cycle.push_back(reached_from[cycle.back()]);
  std::ranges::reverse(cycle);
  return cycle;
}

std::vector<std::vector<std::uint32_t>> cycle_in_each_component(const WaitGraph& graph) {
  std::vector<std::uint32_t> components(num_vertices(graph));
  std::vector<std::uint32_t> sizes(boost::strong_components(
      graph,
      boost::make_iterator_property_map(components.begin(), get(boost::vertex_index, graph))));
  for (const std::uint32_t component : components) ++sizes[component];
  std::vector<std::vector<std::uint32_t>> cycles;
  for (std::uint32_t start = 0; start < components.size(); ++start) {
    // No channel waits for itself, since a route that arrives passes each switch once.
    if (std::exchange(sizes[components[start]], 0) > 1)
      cycles.push_back(shortest_cycle(graph, components, start));
  }
  return cycles;
}

}  // namespace

ChannelDependencies::ChannelDependencies(const RoutingView& view) : view_(view) {
  for (const RoutingView::Port& port : view.ports) {
    const bool joins_switches = port.owner != view.no_switch && port.next_switch != view.no_switch;
    const unsigned turns = joins_switches ? view.switches[port.next_switch].port_count + 1 : 0;
    first_turns_.push_back(first_turns_.back() + turns);
  }
}

void ChannelDependencies::add_new(Channel held, Channel wanted, const Flow& flow) {
  std::vector<bool>& is_known = is_known_[held.lane * max_lanes + wanted.lane];
  if (is_known.empty()) is_known.resize(first_turns_.back());
  is_known[first_turns_[raw(held.exit)] + raw(view_[wanted.exit].number)] = true;
  const auto number_of = [&](Channel channel) {
    lanes_in_use_ = std::max(lanes_in_use_, channel.lane + 1);
    return static_cast<std::uint32_t>(channel.lane * view_.ports.size() + raw(channel.exit));
  };
  edges_.emplace_back(number_of(held), number_of(wanted));
  flows_.push_back(flow);
}

std::vector<CreditLoop> ChannelDependencies::loops() const {
  if (edges_.empty()) return {};
  const auto ports = static_cast<std::uint32_t>(view_.ports.size());
  const auto cycles = cycle_in_each_component(WaitGraph(
      boost::edges_are_unsorted_multi_pass, edges_.begin(), edges_.end(), lanes_in_use_ * ports));

  std::vector<CreditLoop> loops(cycles.size());
  std::map<std::pair<std::uint32_t, std::uint32_t>, Flow*> examples;
  for (std::size_t index = 0; index < cycles.size(); ++index) {
    const std::vector<std::uint32_t>& cycle = cycles[index];
    loops[index].steps.resize(cycle.size());
    for (std::size_t at = 0; at < cycle.size(); ++at) {
      CreditLoop::Step& step = loops[index].steps[at];
      step.channel = {fabric::PortId{cycle[at] % ports}, cycle[at] / ports};
      examples[{cycle[at], cycle[(at + 1) % cycle.size()]}] = &step.flow;
    }
  }
  for (std::size_t index = 0; !examples.empty(); ++index) {
    if (const auto example = examples.extract(edges_[index])) *example.mapped() = flows_[index];
  }
  return loops;
}

}  // namespace ibtwin::inspect
