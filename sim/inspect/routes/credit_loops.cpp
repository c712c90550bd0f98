#include "sim/inspect/routes/credit_loops.hpp"

// For later files of a unity build: Boost 1.74 cannot compile it after its graph headers.
#include <boost/pending/disjoint_sets.hpp>
// The headers that this file needs.
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/strong_components.hpp>
#include <boost/range/iterator_range.hpp>

namespace ibtwin::inspect {
namespace {

using WaitGraph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;

/// The shortest cycle through `start`, or nothing. The search stays within one strongly connected
/// component, so that all searches together visit each channel once.
std::vector<std::size_t> shortest_cycle(const WaitGraph& graph,
                                        const std::vector<std::size_t>& components,
                                        std::size_t start) {
  std::unordered_map<std::size_t, std::size_t> reached_from;
  std::vector<std::size_t> queue{start};
  for (std::size_t done = 0; done < queue.size() && !reached_from.contains(start); ++done) {
    const std::size_t at = queue[done];
    for (const std::size_t next : boost::make_iterator_range(adjacent_vertices(at, graph))) {
      if (components[next] == components[start] && reached_from.emplace(next, at).second)
        queue.push_back(next);
    }
  }
  if (!reached_from.contains(start)) return {};
  std::vector<std::size_t> cycle{reached_from[start]};
  while (cycle.back() != start) cycle.push_back(reached_from[cycle.back()]);
  std::ranges::reverse(cycle);
  return cycle;
}

}  // namespace

std::vector<CreditLoop> ChannelDependencies::loops() const {
  std::vector<std::uint32_t> channels;
  std::vector<std::pair<std::size_t, std::size_t>> edges;
  for (const auto& [key, flow] : flows_) {
    edges.emplace_back(key >> 32U, key & UINT32_MAX);
    channels.insert(channels.end(),
                    {static_cast<std::uint32_t>(key >> 32U), static_cast<std::uint32_t>(key)});
  }
  // Sorted, so that the same tables always give the same loops.
  std::ranges::sort(edges);
  std::ranges::sort(channels);
  channels.erase(std::unique(channels.begin(), channels.end()), channels.end());
  for (auto& [held, wanted] : edges) {
    for (std::size_t* end : {&held, &wanted})
      *end = static_cast<std::size_t>(std::ranges::lower_bound(channels, *end) - channels.begin());
  }
  const WaitGraph graph(edges.begin(), edges.end(), channels.size());
  std::vector<std::size_t> components(channels.size());
  std::vector<bool> is_done(boost::strong_components(
      graph,
      boost::make_iterator_property_map(components.begin(), get(boost::vertex_index, graph))));

  std::vector<CreditLoop> loops;
  for (std::size_t start = 0; start < channels.size(); ++start) {
    if (is_done[components[start]]) continue;
    is_done[components[start]] = true;
    const std::vector<std::size_t> cycle = shortest_cycle(graph, components, start);
    if (!cycle.empty()) loops.emplace_back();
    for (std::size_t step = 0; step < cycle.size(); ++step) {
      const std::uint32_t held = channels[cycle[step]];
      const std::uint32_t wanted = channels[cycle[(step + 1) % cycle.size()]];
      loops.back().steps.push_back(
          {.channel = {static_cast<fabric::PortId>(held >> lane_bits), held % (1U << lane_bits)},
           .flow = flows_.at(std::uint64_t{held} << 32U | wanted)});
    }
  }
  return loops;
}

}  // namespace ibtwin::inspect
