// What a fabric would be like without some of its switches, hosts or cables.
#pragma once

#include "sim/what_if/trial.hpp"

namespace ibtwin::what_if {

enum class Rank : std::uint8_t { nothing, switches, cables };

struct Question {
  /// With no SM, the routing is not looked at. `engine` and `job` are filled in from the rest.
  TrialOptions trial;
  /// Names of nodes, hosts and ports.
  std::vector<std::string> without;
  /// A job's hosts, as Slurm lists them.
  std::optional<std::string> hosts;
  /// OpenSM's names of routing engines, or `builtin`.
  std::vector<std::string> engines;
  Rank rank = Rank::nothing;
  /// Gets how many switches, cables or engines are done, and of how many.
  std::function<void(std::size_t, std::size_t)> on_progress = [](std::size_t, std::size_t) {};
};

/// docs/what-if.md describes the result. Throws Error.
Json answer(const topology::Topology& topology, const Question& question);

/// Whether a host is cut off or a routing is not sound, in any case that the result covers.
bool is_harmful(const Json& result);

}  // namespace ibtwin::what_if
