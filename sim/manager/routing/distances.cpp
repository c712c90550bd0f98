#include "sim/manager/routing/distances.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace ibtwin::manager {
namespace {

using Direction = SwitchGraph::Direction;

/// The destinations that a search reaches from one switch in a certain number of hops.
struct Reached {
  std::uint32_t at = 0;
  BatchMask all = 0;
  BatchMask only_down = 0;
};

/// Breadth first, from all destinations of a batch at once.
class BatchSearch {
 public:
  BatchSearch(const SwitchGraph& graph, Batch batch) : graph_(graph), states_(graph.size()) {
    for (std::size_t bit = 0; bit < batch.size(); ++bit) {
      const BatchMask own = states_[batch[bit]].known = BatchMask{1} << bit;
      frontier_.push_back({batch[bit], own, own});
    }
  }

  [[nodiscard]] const std::vector<Reached>& frontier() const { return frontier_; }

  void take_hop() {
    for (const Reached& reached : frontier_) {
      for (const SwitchGraph::Edge& edge : graph_.edges(reached.at)) {
        if (edge.direction == Direction::dead) continue;
        // Packets cross the edge the other way.
        const bool goes_down = edge.direction == Direction::up;
        State& sender = states_[edge.neighbour];
        const BatchMask unknown = (goes_down ? reached.only_down : reached.all) & ~sender.known;
        if (unknown == 0) continue;
        if ((sender.by_up | sender.by_down) == 0) touched_.push_back(edge.neighbour);
        (goes_down ? sender.by_down : sender.by_up) |= unknown;
      }
    }
    frontier_.clear();
    for (const std::uint32_t at : touched_) {
      State& state = states_[at];
      frontier_.push_back({at, state.by_up | state.by_down, state.by_down & ~state.by_up});
      state = {.known = state.known | frontier_.back().all};
    }
    touched_.clear();
  }

 private:
  struct State {
    BatchMask known = 0;
    BatchMask by_up = 0;
    BatchMask by_down = 0;
  };

  const SwitchGraph& graph_;
  std::vector<State> states_;
  std::vector<Reached> frontier_;
  std::vector<std::uint32_t> touched_;
};

}  // namespace

void Distances::resize(std::uint32_t switches) {
  switches_ = switches;
  codes_.resize(switches_ * switches_);
}

std::vector<Distances::Findings> Distances::search(const SwitchGraph& graph, Batch batch) {
  std::vector<Findings> findings(graph.size());
  BatchSearch search(graph, batch);
  for (unsigned hops = 0; !search.frontier().empty(); ++hops, search.take_hop()) {
    for (const Reached& reached : search.frontier()) {
      Findings& own = findings[reached.at];
      for (const BatchMask mask : {reached.all, reached.only_down}) {
        own.unlike_previous |= mask ^ (mask << 1U);
      }
      for (BatchMask rest = reached.all; rest != 0; rest &= rest - 1) {
        const auto bit = static_cast<unsigned>(std::countr_zero(rest));
        const auto code = static_cast<Code>(2 * hops + (reached.only_down >> bit & only_down));
        const Code old = std::exchange(codes_[batch[bit] * switches_ + reached.at], code);
        own.changed |= BatchMask{old != code} << bit;
      }
    }
  }
  return findings;
}

bool Distances::holds(const SwitchGraph& graph, std::uint32_t at, std::uint32_t destination) const {
  if (at == destination) return true;
  const Code* const codes = codes_to(destination);
  // Of two routes that are equally long, the one that may go up has the lower code.
  unsigned best = UINT16_MAX;
  for (const SwitchGraph::Edge& edge : graph.edges(at)) {
    const unsigned code = codes[edge.neighbour];
    if (edge.direction == Direction::down) {
      if ((code & only_down) != 0) best = std::min(best, code + 2);
    } else if (edge.direction != Direction::dead) {
      best = std::min(best, (code & ~only_down) + 2);
    }
  }
  return codes[at] == best;
}

std::span<const PortNumber> Distances::exits(const SwitchGraph& graph, std::uint32_t at,
                                             std::uint32_t destination, Exits& buffer) const {
  const Code* const codes = codes_to(destination);
  const unsigned one_hop_less = (codes[at] | only_down) - 2;
  std::size_t count = 0;
  for (const SwitchGraph::Edge& edge : graph.edges(at)) {
    // Without branches, which the processor could not predict here.
    const unsigned any_way = edge.direction == Direction::down ? 0 : only_down;
    const bool is_nearer = (codes[edge.neighbour] | any_way) == one_hop_less;
    buffer[count] = edge.exit;
    count += static_cast<unsigned>(is_nearer) & (edge.direction != Direction::dead ? 1U : 0U);
  }
  return std::span(buffer).first(count);
}

}  // namespace ibtwin::manager
