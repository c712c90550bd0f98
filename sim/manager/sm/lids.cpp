#include "sim/manager/sm/lids.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace ibtwin::manager {

using fabric::PortId;
namespace port_info = wire::port_info;

unsigned lid_limit(const fabric::Fabric& fabric, const Discovered& found) {
  unsigned limit = raw(Lid::first_multicast);
  for (const NodeId id : found.switches) {
    limit = std::min(limit, fabric[id].switch_info.get(wire::switch_info::linear_cap));
  }
  return limit;
}

class Lids::Pool {
 public:
  explicit Pool(unsigned limit) : is_taken_(limit) {}

  bool take(Range range) {
    const bool is_aligned = range.base % (1U << range.lmc) == 0;
    if (range.base == 0 || !is_aligned || range.end() > is_taken_.size()) return false;
    for (unsigned lid = range.base; lid < range.end(); ++lid) {
      if (is_taken_[lid]) return false;
    }
    std::fill(is_taken_.begin() + range.base, is_taken_.begin() + range.end(), true);
    return true;
  }

  std::optional<Range> take_lowest(unsigned lmc) {
    for (unsigned& base = searched_[lmc]; base < is_taken_.size(); base += 1U << lmc) {
      if (take({base, lmc})) return Range{base, lmc};
    }
    return std::nullopt;
  }

  void give_back(Range range) {
    std::fill(is_taken_.begin() + range.base, is_taken_.begin() + range.end(), false);
    searched_ = {};
  }

 private:
  std::vector<bool> is_taken_;
  std::array<unsigned, max_lmc + 1> searched_{};
};

Lids::Outcome Lids::assign(fabric::Fabric& fabric, const Discovered& found) {
  Pool pool(lid_limit(fabric, found));
  std::erase_if(assigned_, [&](const auto& entry) { return !pool.take(entry.second); });

  std::vector<PortId> waiting;
  for (const PortId id : found.end_ports) {
    if (assigned_.contains(id)) continue;
    const Range own{raw(fabric[id].lid()), fabric[id].info.get(port_info::lmc)};
    if (pool.take(own)) {
      assigned_[id] = own;
    } else {
      waiting.push_back(id);
    }
  }
  const auto serve = [&](PortId id) {
    const auto range = pool.take_lowest(fabric[id].info.get(port_info::lmc));
    if (range) assigned_[id] = *range;
    return range.has_value();
  };
  std::erase_if(waiting, serve);
  if (!waiting.empty()) {
    std::erase_if(assigned_, [&](const auto& entry) {
      const bool has_gone = !std::ranges::binary_search(found.end_ports, entry.first);
      if (has_gone) pool.give_back(entry.second);
      return has_gone;
    });
    std::erase_if(waiting, serve);
  }

  Outcome outcome{.refused = waiting.size()};
  for (const PortId id : waiting) fabric[id].info.set(port_info::lid, Lid::none);
  owners_.clear();
  for (const auto& [id, range] : assigned_) {
    if (!std::ranges::binary_search(found.end_ports, id)) continue;
    if (raw(fabric[id].lid()) != range.base) outcome.renumbered.push_back(id);
    fabric[id].info.set(port_info::lid, static_cast<Lid>(range.base));
    fabric[id].info.set(port_info::lmc, range.lmc);
    set_reachable(id, true);
  }
  return outcome;
}

bool Lids::has_assigned(const fabric::Fabric& fabric, PortId port) const {
  const auto entry = assigned_.find(port);
  return entry != assigned_.end() && entry->second.base == raw(fabric[port].lid()) &&
         entry->second.lmc == fabric[port].info.get(port_info::lmc);
}

void Lids::set_reachable(PortId port, bool is_reachable) {
  const Range range = assigned_.at(port);
  if (owners_.size() < range.end()) owners_.resize(range.end(), PortId::none);
  std::fill(owners_.begin() + range.base, owners_.begin() + range.end(),
            is_reachable ? port : PortId::none);
  while (!owners_.empty() && owners_.back() == PortId::none) owners_.pop_back();
}

}  // namespace ibtwin::manager
