#include "ibtwin/manager/routing.hpp"

#include <algorithm>
#include <map>

#include "ibtwin/manager/switch_graph.hpp"
#include "ibtwin/manager/tiers.hpp"

namespace ibtwin::manager {

using fabric::PortId;

/// Takes the destination switches 64 at a time, one for each bit of a word: one search serves them
/// all, no table of distances is needed, and each switch's table is written in long stretches.
class Routing::Run {
 public:
  Run(Routing& routing, fabric::Fabric& fabric, const Reach& reach, std::span<const PortId> fresh)
      : ordinals_(routing.ordinals_),
        fabric_(fabric),
        reach_(reach),
        fresh_(fresh),
        tiers_(find_tiers(fabric, reach)),
        graph_(fabric, reach, Links::up),
        is_kept_(graph_.size()) {}

  void write_tables(Lid top) {
    for (std::uint32_t index = 0; index < graph_.size(); ++index) prepare(index, top);
    for (first_ = 0; first_ < graph_.size(); first_ += batch_size) {
      count_ = std::min(batch_size, graph_.size() - first_);
      list_targets();
      search();
      for (std::uint32_t index = 0; index < graph_.size(); ++index) write_batch(index);
    }
  }

 private:
  using Destinations = std::uint64_t;
  static constexpr std::uint32_t batch_size = 64;

  struct Target {
    std::uint32_t ordinal = 0;
    Lid lid = Lid::none;
    PortNumber last_exit{};
    bool is_fresh = false;
  };

  void prepare(std::uint32_t index, Lid top) {
    fabric::Node& node = fabric_[reach_.switches[index]];
    is_kept_[index] = !node.linear_table.written().empty();
    const Lid old_top = node.switch_info.get(wire::switch_info::linear_top);
    node.switch_info.set(wire::switch_info::linear_top,
                         is_kept_[index] ? std::max(top, old_top) : top);
    if (is_kept_[index]) return;
    // Grows it in one step, and to no more than it needs.
    node.linear_table.reserve(raw(top) + 1);
    node.linear_table.set(raw(top), PortNumber::management);
    node.linear_table.set(raw(top), PortNumber::none);
  }

  void list_targets() {
    targets_.clear();
    choices_.clear();
    first_targets_.assign(1, 0);
    for (std::uint32_t index = first_; index < first_ + count_; ++index) {
      const fabric::Node& node = fabric_[reach_.switches[index]];
      // Routes between spines turn upward in a leaf. Using the same leaf closes no credit loop.
      add_targets(node.first_port, PortNumber::management, tiers_[index].level == 0 ? index : 0);
      for (unsigned number = 1; number <= node.port_count; ++number) {
        const fabric::Port& port = fabric_[node.port(port_number(number))];
        if (!is_up(port) || fabric_.node_of(port.peer).is_switch()) continue;
        const auto next = static_cast<std::uint32_t>(ordinals_.size());
        add_targets(port.peer, port.number, ordinals_.try_emplace(port.peer, next).first->second);
      }
      first_targets_.push_back(targets_.size());
    }
  }

  void add_targets(PortId id, PortNumber last_exit, std::uint32_t ordinal) {
    const fabric::Port& port = fabric_[id];
    if (!is_unicast(port.lid())) return;
    const bool is_fresh = std::ranges::binary_search(fresh_, id);
    for (unsigned path = 0; path <= port.path_mask(); ++path) {
      targets_.push_back({ordinal + path, port.lid(path), last_exit, is_fresh});
    }
  }

  /// Breadth first, from all destinations of the batch at once.
  void search() {
    leads_to_.assign(graph_.slot_count(), 0);
    std::vector<Destinations> known(graph_.size());
    std::vector<Destinations> found(graph_.size());
    std::vector<std::pair<std::uint32_t, Destinations>> frontier;
    std::vector<std::uint32_t> touched;
    for (std::uint32_t bit = 0; bit < count_; ++bit) {
      frontier.emplace_back(first_ + bit, known[first_ + bit] = Destinations{1} << bit);
    }
    while (!frontier.empty()) {
      for (const auto& [index, news] : frontier) {
        for (const SwitchGraph::Edge& edge : graph_.edges(index)) {
          const Destinations unknown = news & ~known[edge.neighbour];
          if (unknown == 0) continue;
          if (found[edge.neighbour] == 0) touched.push_back(edge.neighbour);
          found[edge.neighbour] |= unknown;
          leads_to_[edge.far_slot] |= unknown;
        }
      }
      frontier.clear();
      for (const std::uint32_t index : touched) {
        known[index] |= found[index];
        frontier.emplace_back(index, std::exchange(found[index], 0));
      }
      touched.clear();
    }
  }

  void write_batch(std::uint32_t index) {
    // Neighbouring destinations mostly have the same ways, so they are taken together.
    Destinations differs = 0;
    for (const SwitchGraph::Edge& edge : graph_.edges(index)) {
      const Destinations served = leads_to_[graph_.slot(index, edge.exit)];
      differs |= served ^ (served << 1U);
    }
    for (std::uint32_t bit = 0, end = 1; bit < count_; bit = end++) {
      while (end < count_ && (differs >> end & 1U) == 0) ++end;
      ways_.clear();
      for (const SwitchGraph::Edge& edge : graph_.edges(index)) {
        if ((leads_to_[graph_.slot(index, edge.exit)] >> bit & 1U) != 0) ways_.push_back(edge.exit);
      }
      write_entries(index, first_targets_[bit], first_targets_[end]);
    }
  }

  /// The subnet is connected, so only the destination itself has no way there.
  void write_entries(std::uint32_t index, std::size_t first, std::size_t end) {
    auto& table = fabric_[reach_.switches[index]].linear_table;
    const bool is_kept = is_kept_[index];
    const std::uint8_t* const choice = ways_.empty() ? nullptr : choices(index).data();
    const PortNumber* const ways = ways_.data();
    const Target* const targets = targets_.data();
    for (std::size_t at = first; at < end; ++at) {
      const Target target = targets[at];
      if (is_kept && !target.is_fresh) continue;
      table.set(raw(target.lid), choice != nullptr ? ways[choice[at]] : target.last_exit);
    }
  }

  /// The way for each target. Few switches differ in this, and dividing takes most of the time.
  const std::vector<std::uint8_t>& choices(std::uint32_t index) {
    const auto ways = static_cast<std::uint32_t>(ways_.size());
    // With a larger share, some ways would get no destination at all.
    const auto adapters = static_cast<std::uint32_t>(reach_.end_ports.size() - graph_.size());
    const std::uint32_t share = std::clamp(adapters / ways, 1U, tiers_[index].share);
    std::vector<std::uint8_t>& chosen = choices_[{ways, share}];
    if (chosen.empty()) {
      for (const Target& target : targets_) chosen.push_back(target.ordinal / share % ways);
    }
    return chosen;
  }

  std::unordered_map<PortId, std::uint32_t>& ordinals_;
  fabric::Fabric& fabric_;
  const Reach& reach_;
  std::span<const PortId> fresh_;
  const std::vector<Tier> tiers_;
  const SwitchGraph graph_;
  std::vector<bool> is_kept_;

  // The batch: `count_` switches from `first_` on.
  std::uint32_t first_ = 0;
  std::uint32_t count_ = 0;
  std::vector<Target> targets_;
  std::vector<std::size_t> first_targets_;
  /// By slot: the destinations to which that port starts a shortest way.
  std::vector<Destinations> leads_to_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::uint8_t>> choices_;
  std::vector<PortNumber> ways_;
};

void Routing::route(fabric::Fabric& fabric, const Reach& reach, Lid top) {
  for (const NodeId id : reach.switches) fabric[id].linear_table = {};
  complete(fabric, reach, top, {});
}

void Routing::complete(fabric::Fabric& fabric, const Reach& reach, Lid top,
                       std::span<const PortId> fresh) {
  Run(*this, fabric, reach, fresh).write_tables(top);
}

}  // namespace ibtwin::manager
