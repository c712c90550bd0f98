#include "sim/manager/routing/table_writer.hpp"

#include <algorithm>
#include <bit>

namespace ibtwin::manager {

TableWriter::TableWriter(const SwitchGraph& graph, const Distances& distances,
                         const std::vector<std::vector<Target>>& targets, Batch batch)
    : graph_(graph), distances_(distances), batch_(batch) {
  for (const std::uint32_t index : batch) {
    targets_.insert(targets_.end(), targets[index].begin(), targets[index].end());
    first_targets_.push_back(targets_.size());
  }
}

void TableWriter::write(std::uint32_t at, std::span<PortNumber> table, BatchMask wanted,
                        BatchMask unlike_previous) {
  const BatchMask all = ~BatchMask{0} >> (batch_size - batch_.size());
  for (wanted &= all; wanted != 0;) {
    // From the first one that is wanted, up to the next with other exits.
    const int first = std::countr_zero(wanted);
    const BatchMask later_starts = (unlike_previous | ~all) & (~BatchMask{1} << first);
    const int end = std::countr_zero(later_starts);
    wanted &= later_starts == 0 ? 0 : ~BatchMask{0} << end;

    const auto targets =
        std::span(targets_).first(first_targets_[end]).subspan(first_targets_[first]);
    const auto exits = distances_.exits(graph_, at, batch_[first], buffer_);
    if (batch_[first] == at) {
      for (const Target& target : targets) table[raw(target.lid)] = target.last_exit;
    } else if (exits.size() == 1) {
      const PortNumber only = exits[0];
      for (const Target& target : targets) table[raw(target.lid)] = only;
    } else if (!exits.empty()) {
      const std::uint8_t* choice = choices(at, exits.size()).data() + first_targets_[first];
      for (const Target& target : targets) table[raw(target.lid)] = exits[*choice++];
    }
  }
}

const std::vector<std::uint8_t>& TableWriter::choices(std::uint32_t at, std::uint32_t routes) {
  // With a larger share, some routes would get no target at all.
  const std::uint32_t share = std::clamp(graph_.host_ports() / routes, 1U, graph_.share(at));
  std::vector<std::uint8_t>& chosen = choices_[{routes, share}];
  if (chosen.empty()) {
    chosen.reserve(targets_.size());
    for (const Target& target : targets_) chosen.push_back(target.ordinal / share % routes);
  }
  return chosen;
}

}  // namespace ibtwin::manager
