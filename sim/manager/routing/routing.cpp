#include "sim/manager/routing/routing.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <numeric>

#include "sim/manager/routing/switch_graph.hpp"
#include "sim/manager/routing/tiers.hpp"

namespace ibtwin::manager {

using fabric::PortId;

/// Takes the destination switches 64 at a time, one for each bit of a word: one search serves them
/// all, no table of distances is needed, and each switch's table is written in long stretches.
class Routing::Run {
 public:
  Run(Routing& routing, fabric::Fabric& fabric, const Discovered& found,
      std::span<const PortId> fresh)
      : ordinals_(routing.ordinals_),
        fabric_(fabric),
        found_(found),
        fresh_(fresh),
        tiers_(find_tiers(fabric, found)),
        graph_(fabric, found, Links::up),
        is_kept_(graph_.size()),
        order_(graph_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](std::uint32_t index) { return tiers_[index].level; });
  }

  void write_tables(Lid top) {
    for (std::uint32_t index = 0; index < graph_.size(); ++index) prepare(index, top);
    for (std::span rest(order_); !rest.empty(); rest = rest.subspan(batch_.size())) {
      batch_ = rest.first(std::min<std::size_t>(batch_size, rest.size()));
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
    fabric::Node& node = fabric_[found_.switches[index]];
    is_kept_[index] = !node.linear_table.written().empty();
    const Lid old_top = node.switch_info.get(wire::switch_info::linear_top);
    node.switch_info.set(wire::switch_info::linear_top,
                         is_kept_[index] ? std::max(top, old_top) : top);
    if (is_kept_[index]) return;
    // Grows it in one step, with a little room for ports that come later.
    constexpr unsigned step = 128;
    node.linear_table.reserve((raw(top) / step + 1) * step);
    node.linear_table.set(raw(top), PortNumber::management);
    node.linear_table.set(raw(top), PortNumber::none);
  }

  void list_targets() {
    targets_.clear();
    choices_.clear();
    first_targets_.assign(1, 0);
    for (const std::uint32_t index : batch_) {
      const fabric::Node& node = fabric_[found_.switches[index]];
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
    for (std::uint32_t bit = 0; bit < batch_.size(); ++bit) {
      frontier.emplace_back(batch_[bit], known[batch_[bit]] = Destinations{1} << bit);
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
    // Neighbouring destinations mostly have the same ways, so they are taken in runs.
    const Destinations* const leads_to = &leads_to_[graph_.slot(index, PortNumber::management)];
    Destinations starts = 1;
    for (const SwitchGraph::Edge& edge : graph_.edges(index)) {
      starts |= leads_to[raw(edge.exit)] ^ (leads_to[raw(edge.exit)] << 1U);
    }
    starts &= ~Destinations{0} >> (batch_size - batch_.size());
    std::array<unsigned, batch_size> way_counts{};
    for (const SwitchGraph::Edge& edge : graph_.edges(index)) {
      for (Destinations rest = leads_to[raw(edge.exit)] & starts; rest != 0; rest &= rest - 1) {
        const int bit = std::countr_zero(rest);
        ways_[bit][way_counts[bit]++] = edge.exit;
      }
    }
    while (starts != 0) {
      const int bit = std::countr_zero(starts);
      starts &= starts - 1;
      const std::size_t end = std::min<std::size_t>(std::countr_zero(starts), batch_.size());
      write_entries(index, std::span(ways_[bit]).first(way_counts[bit]), first_targets_[bit],
                    first_targets_[end]);
    }
  }

  void write_entries(std::uint32_t index, std::span<const PortNumber> ways, std::size_t first,
                     std::size_t end) {
    auto& table = fabric_[found_.switches[index]].linear_table;
    const auto write = [&, is_kept = bool{is_kept_[index]}, targets = targets_.data()](auto exit) {
      for (std::size_t at = first; at < end; ++at) {
        if (!is_kept || targets[at].is_fresh) table.set(raw(targets[at].lid), exit(at));
      }
    };
    if (ways.empty()) {
      // The subnet is connected, so only the destination itself has no way there.
      write([&](std::size_t at) { return targets_[at].last_exit; });
    } else if (ways.size() == 1) {
      write([only = ways[0]](std::size_t) { return only; });
    } else {
      write([ways, choice = choices(index, ways.size()).data()](std::size_t at) {
        return ways[choice[at]];
      });
    }
  }

  /// The way for each target. Few switches differ in this, and dividing takes most of the time.
  const std::vector<std::uint8_t>& choices(std::uint32_t index, std::uint32_t ways) {
    // With a larger share, some ways would get no destination at all.
    const auto adapters = static_cast<std::uint32_t>(found_.end_ports.size() - graph_.size());
    const std::uint32_t share = std::clamp(adapters / ways, 1U, tiers_[index].share);
    std::vector<std::uint8_t>& chosen = choices_[{ways, share}];
    if (chosen.empty()) {
      for (const Target& target : targets_) chosen.push_back(target.ordinal / share % ways);
    }
    return chosen;
  }

  std::unordered_map<PortId, std::uint32_t>& ordinals_;
  fabric::Fabric& fabric_;
  const Discovered& found_;
  std::span<const PortId> fresh_;
  const std::vector<Tier> tiers_;
  const SwitchGraph graph_;
  std::vector<bool> is_kept_;
  /// The switches by level, so that those with the same ways to them come together.
  std::vector<std::uint32_t> order_;

  // The rest is for one batch of destinations.
  std::span<const std::uint32_t> batch_;
  std::vector<Target> targets_;
  std::vector<std::size_t> first_targets_;
  /// By slot: the destinations to which that port starts a shortest way.
  std::vector<Destinations> leads_to_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::uint8_t>> choices_;
  std::array<std::array<PortNumber, max_ports>, batch_size> ways_{};
};

void Routing::route(fabric::Fabric& fabric, const Discovered& found, Lid top) {
  // Copying keeps the memory. Given back, it would lie idle in the heap of another thread.
  const decltype(fabric::Node::linear_table) empty;
  for (const NodeId id : found.switches) fabric[id].linear_table = empty;
  complete(fabric, found, top, {});
}

void Routing::complete(fabric::Fabric& fabric, const Discovered& found, Lid top,
                       std::span<const PortId> fresh) {
  Run(*this, fabric, found, fresh).write_tables(top);
}

}  // namespace ibtwin::manager
