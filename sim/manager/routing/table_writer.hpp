// Writes the entries for the LIDs at a batch of destination switches.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "sim/manager/routing/distances.hpp"

namespace ibtwin::manager {

/// One LID of a switch, or of an end port that is linked to it.
struct Target {
  std::uint32_t ordinal = 0;
  Lid lid = Lid::none;
  /// The entry in that switch's own table.
  PortNumber last_exit{};

  bool operator==(const Target&) const = default;
};

/// A switch with N shortest routes to the target with ordinal T takes route (T / share) mod N. On a
/// fat tree, that loads all links of a tier alike.
class TableWriter {
 public:
  /// `targets` is by switch.
  TableWriter(const SwitchGraph& graph, const Distances& distances,
              const std::vector<std::vector<Target>>& targets, Batch batch);

  /// Writes at least the entries for the `wanted` destinations. One that is not in
  /// `unlike_previous` has the same exits as the one before it, which saves most of the work on a
  /// fat tree.
  void write(std::uint32_t at, std::span<PortNumber> table, BatchMask wanted,
             BatchMask unlike_previous);

 private:
  /// For each target, which of `routes` it takes. Few switches differ in this, and dividing is
  /// slow.
  const std::vector<std::uint8_t>& choices(std::uint32_t at, std::uint32_t routes);

  const SwitchGraph& graph_;
  const Distances& distances_;
  Batch batch_;
  std::vector<Target> targets_;
  /// Where each destination's targets start, and where the last one's end.
  std::vector<std::size_t> first_targets_{0};
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::uint8_t>> choices_;
  Distances::Exits buffer_{};
};

}  // namespace ibtwin::manager
