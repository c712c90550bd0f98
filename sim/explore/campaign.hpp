// Running many episodes, and saving each new kind of failure in its smallest form.
#pragma once

#include "sim/explore/replay_file.hpp"

namespace ibtwin::explore {

struct CampaignOptions {
  /// Its subject, and how files are to name that.
  Replay common;
  std::uint64_t seed = 0;
  /// No episode of the plan starts later. Shrinking may take two minutes more.
  std::chrono::duration<double> time{};
  std::uint64_t most_episodes = UINT64_MAX;
  unsigned jobs = 1;
  /// It runs the schedules whose index leaves this remainder.
  unsigned shard = 0;
  unsigned shards = 1;
  std::filesystem::path folder;
};

struct SavedFailure {
  std::filesystem::path file;
  Schedule schedule;
  std::string signature;
  unsigned failed = 0;
  unsigned runs = 0;
};

struct Progress {
  /// Those of the plan, without the runs that shrink and confirm.
  std::uint64_t episodes = 0;
  std::vector<SavedFailure> failures;
  /// How many episodes have ended with each signature, also those that did not come again.
  std::map<std::string, std::uint64_t> counts;
  std::vector<std::string> tolerated;
  /// The signature that is being shrunk, or empty.
  std::string shrinking;
};

/// `on_tick` is called often, and may throw Interrupted, which ends the campaign with what it has.
/// Throws Error if the subject cannot be run.
Progress run_campaign(const CampaignOptions& options,
                      const std::function<void(const Progress&)>& on_tick);

}  // namespace ibtwin::explore
