#include "sim/topology/structure.hpp"

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/biconnected_components.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <map>
#include <utility>

namespace ibtwin::topology {
namespace {

/// The switches, numbered among themselves, with parallel cables taken together.
struct Backbone {
  struct Trunk {
    Link first;
    std::size_t cables = 0;
  };

  std::vector<NodeId> switches;
  /// How many ports of adapters and routers each switch has cabled.
  std::vector<unsigned> attached;
  std::map<std::pair<unsigned, unsigned>, Trunk> trunks;
  bool has_direct_link = false;

  explicit Backbone(const Topology& topology) {
    std::vector<std::optional<unsigned>> numbers(topology.node_count());
    for (const NodeId id : topology.nodes()) {
      if (!topology.node(id).is_switch()) continue;
      numbers[raw(id)] = static_cast<unsigned>(switches.size());
      switches.push_back(id);
    }
    attached.resize(switches.size());
    for (const Link& link : topology.links()) {
      const auto one = numbers[raw(link.one.node)];
      const auto other = numbers[raw(link.other.node)];
      if (!one && !other) {
        has_direct_link = true;
      } else if (!one || !other) {
        ++attached[one ? *one : *other];
      } else if (one != other) {
        ++trunks.try_emplace(std::minmax(*one, *other), Trunk{link}).first->second.cables;
      }
    }
  }
};

/// Breadth-first search from 64 switches at once, one bit each. Boost's takes one at a time, and
/// so crosses each link of a fat tree 64 times where this does it twice or thrice.
class WideSearch {
 public:
  static constexpr unsigned width = 64;

  explicit WideSearch(const Backbone& backbone) : attached_(backbone.attached) {
    std::vector<std::pair<unsigned, unsigned>> arcs;
    for (const auto& [ends, trunk] : backbone.trunks) {
      arcs.insert(arcs.end(), {ends, {ends.second, ends.first}});
    }
    graph_ = Arcs(boost::edges_are_unsorted_multi_pass, arcs.begin(), arcs.end(),
                  static_cast<unsigned>(attached_.size()));
  }

  std::uint64_t steps = 0;

  /// The longest of the shortest paths that start at the 64 switches from `first` on, or at their
  /// adapters.
  std::size_t longest_from(unsigned first) {
    std::vector<std::uint64_t> seen(attached_.size());
    std::vector<std::uint64_t> arriving(attached_.size());
    std::vector<std::pair<unsigned, std::uint64_t>> front;
    std::uint64_t with_adapters = 0;
    std::size_t longest = 0;
    steps += attached_.size();
    for (unsigned at = first; at < attached_.size() && at < first + width; ++at) {
      seen[at] = std::uint64_t{1} << (at - first);
      front.emplace_back(at, seen[at]);
      if (attached_[at] > 0) with_adapters |= seen[at];
      longest = std::max<std::size_t>(longest, std::min(attached_[at], 2U));
    }
    std::vector<unsigned> reached;
    for (std::size_t links = 1; !front.empty(); ++links) {
      for (const auto& [at, sources] : front) {
        steps += boost::out_degree(at, graph_);
        for (const unsigned next :
             boost::make_iterator_range(boost::adjacent_vertices(at, graph_))) {
          const std::uint64_t fresh = sources & ~seen[next];
          if (fresh != 0 && arriving[next] == 0) reached.push_back(next);
          arriving[next] |= fresh;
        }
      }
      front.clear();
      for (const unsigned at : reached) {
        const std::uint64_t sources = std::exchange(arriving[at], 0);
        seen[at] |= sources;
        front.emplace_back(at, sources);
        longest = std::max(longest, links + (attached_[at] > 0 ? 1 : 0) +
                                        ((sources & with_adapters) != 0 ? 1 : 0));
      }
      reached.clear();
    }
    return longest;
  }

 private:
  using Arcs = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property,
                                                  boost::no_property, boost::no_property, unsigned>;

  const std::vector<unsigned>& attached_;
  Arcs graph_;
};

}  // namespace

std::optional<std::size_t> diameter(const Topology& topology, std::uint64_t budget) {
  const Backbone backbone(topology);
  const std::size_t rounds = (backbone.switches.size() + WideSearch::width - 1) / WideSearch::width;
  WideSearch search(backbone);
  std::size_t longest = backbone.has_direct_link ? 1 : 0;
  for (unsigned round = 0; round < rounds; ++round) {
    // The cost of the rounds so far predicts the total, so a search that will exceed the budget
    // stops early.
    if (round > 0 && search.steps / round * rounds > budget) return std::nullopt;
    longest = std::max(longest, search.longest_from(round * WideSearch::width));
  }
  return longest;
}

WeakPoints weak_points(const Topology& topology) {
  struct Edge {
    const Backbone::Trunk* trunk = nullptr;
    std::size_t component = 0;
  };
  const Backbone backbone(topology);
  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS, boost::no_property, Edge>
      graph(backbone.switches.size());
  for (const auto& [ends, trunk] : backbone.trunks) {
    boost::add_edge(ends.first, ends.second, Edge{&trunk}, graph);
  }
  std::vector<std::size_t> cut_vertices;
  std::vector<std::size_t> cables_in_component(
      boost::biconnected_components(graph, boost::get(&Edge::component, graph),
                                    std::back_inserter(cut_vertices))
          .first);

  WeakPoints points;
  std::ranges::sort(cut_vertices);
  for (const std::size_t vertex : cut_vertices)
    points.switches.push_back(backbone.switches[vertex]);
  const auto edges = boost::make_iterator_range(boost::edges(graph));
  for (const auto edge : edges)
    cables_in_component[graph[edge].component] += graph[edge].trunk->cables;
  for (const auto edge : edges) {
    if (cables_in_component[graph[edge].component] == 1)
      points.links.push_back(graph[edge].trunk->first);
  }
  return points;
}

}  // namespace ibtwin::topology
