// One run of a schedule on a fresh fabric, and the verdict on it.
#pragma once

#include <map>

#include "sim/explore/schedule.hpp"
#include "sim/twin/twin.hpp"

namespace ibtwin::explore {

/// What is explored. It is the same for all episodes of a campaign.
struct Subject {
  topology::Topology topology;
  /// Its shim, sm, opensm and shares_clock count.
  twin::TwinOptions options;
  /// A shell command that must succeed after each episode, or empty.
  std::string check;
  /// The check only calls a Python function, which moves the clock by itself.
  bool check_is_function = false;
  /// Kinds of unsound routing that a run without faults shows too, by their keys in `ctl check`.
  std::vector<std::string> tolerated;
};

struct Verdict {
  /// What has gone wrong, in words that are the same each time that it does. Empty if nothing has.
  std::string signature;
  std::string detail;
  /// Whether an SM has died, or a sanitizer has reported on one.
  bool is_crash = false;
  /// Why the episode could not be run, or empty.
  std::string error;
  /// The messages of steps that were refused.
  std::vector<std::string> refusals;
  /// By phase, how many SMPs of each kind have reached each node.
  std::array<std::map<Smps, unsigned>, 2> smps;
};

/// The start of the signature that names a kind of unsound routing.
inline constexpr std::string_view unsound = "unsound routing: ";

/// If `folder` is not empty, the logs and a trace are left there.
Verdict run_episode(const Subject& subject, const Schedule& schedule,
                    const std::filesystem::path& folder);

}  // namespace ibtwin::explore
