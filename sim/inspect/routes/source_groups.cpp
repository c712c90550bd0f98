#include "sim/inspect/routes/source_groups.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace ibtwin::inspect {
namespace {

/// Whether a switch maps SLs to VLs alike for what comes in by two of its ports.
bool maps_alike(const RoutingView& view, const RoutingView::Port& one,
                const RoutingView::Port& other) {
  const RoutingView::Switch& owner = view.switches[one.owner];
  for (unsigned number = 1; number <= owner.port_count; ++number) {
    const RoutingView::Port& exit = view[owner.port(port_number(number))];
    if (exit.mapping(one.number) != exit.mapping(other.number)) return false;
  }
  return true;
}

}  // namespace

SourceGroups::SourceGroups(const fabric::Fabric& fabric, const RoutingView& view,
                           const std::vector<std::uint32_t>& islands,
                           std::vector<fabric::PortId> sources, unsigned assumed_sl)
    : view_(view),
      islands_(islands),
      assumed_sl_(assumed_sl),
      sources_(std::move(sources)),
      is_like_previous_(sources_.size()),
      group_numbers_(view.ports.size()) {
  std::vector<std::tuple<std::uint32_t, std::uint32_t, fabric::PortId>> order;
  for (const fabric::PortId id : sources_)
    order.emplace_back(islands[raw(id)], view.switch_at(id), id);
  std::ranges::sort(order);
  std::ranges::transform(order, sources_.begin(), [](auto key) { return std::get<2>(key); });

  for (std::size_t position = 1; position < sources_.size(); ++position) {
    const fabric::PortId one = sources_[position - 1];
    const fabric::PortId other = sources_[position];
    is_like_previous_[position] =
        view.switch_at(one) == view.switch_at(other) && view.switch_at(one) != view.no_switch &&
        view.entry_of(one) != one && view.entry_of(other) != other &&
        islands[raw(one)] == islands[raw(other)] &&
        maps_alike(view, view[view.entry_of(one)], view[view.entry_of(other)]) &&
        std::ranges::equal(fabric[one].tables().p_keys.written(),
                           fabric[other].tables().p_keys.written());
  }
  regroup(nullptr);
}

bool SourceGroups::are_for(const LevelsBySource* levels) const {
  return levels == nullptr ? levels_.empty() : *levels == levels_;
}

SourceGroup SourceGroups::alone(std::size_t position) const {
  const fabric::PortId id = sources_[position];
  const RoutingView::Port& port = view_[id];
  SourceGroup group{.ports = std::span(sources_).subspan(position, 1),
                    .entry = view_.entry_of(id),
                    .first_switch = view_.switch_at(id),
                    .obstacle = view_.at_end_port(id)};
  if (levels_.empty()) group.levels = 1U << assumed_sl_;
  const std::size_t end = std::min<std::size_t>(raw(port.lid) + (1U << port.lmc), levels_.size());
  for (std::size_t lid = raw(port.lid); lid < end; ++lid) group.levels |= levels_[lid];

  unsigned used = group.levels == 0 ? 1U << assumed_sl_ : group.levels;
  for (; used != 0 && group.entry != id; used &= used - 1) {
    const auto sl = static_cast<unsigned>(std::countr_zero(used));
    if (port.lane(PortNumber::management, sl) >= port.lanes) group.has_bad_lane = true;
  }
  return group;
}

void SourceGroups::regroup(const LevelsBySource* levels) {
  levels_ = levels == nullptr ? LevelsBySource() : *levels;
  groups_.clear();
  for (std::size_t position = 0; position < sources_.size(); ++position) {
    const SourceGroup own = alone(position);
    if (is_like_previous_[position] && own.is_healthy() && groups_.back().is_healthy() &&
        own.levels == groups_.back().levels) {
      groups_.back().ports = {groups_.back().ports.data(), groups_.back().ports.size() + 1};
    } else {
      groups_.push_back(own);
    }
    group_numbers_[raw(sources_[position])] = static_cast<std::uint32_t>(groups_.size() - 1);
  }
}

std::span<SourceGroup> SourceGroups::around(fabric::PortId port) {
  return std::ranges::equal_range(groups_, islands_[raw(port)], {}, [&](const SourceGroup& group) {
    return islands_[raw(group.ports[0])];
  });
}

}  // namespace ibtwin::inspect
