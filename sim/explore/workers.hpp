// Runs episodes side by side, each in a process of its own.
#pragma once

#include <functional>
#include <span>

#include "sim/explore/episode.hpp"
#include "sim/os/private_directory.hpp"

namespace ibtwin::explore {

/// Thrown when the user has asked to end.
struct Interrupted {};

/// It forks, so this process must have one thread. An episode needs its own process because the
/// shared clock watches all of a process's children.
class Workers {
 public:
  struct Job {
    Schedule schedule;
    /// For its logs, or empty.
    std::filesystem::path folder;
    /// Otherwise the verdict has no counts of SMPs.
    bool counts_smps = false;
    /// For the caller's own use.
    std::size_t tag = 0;
  };
  using Next = std::function<std::optional<Job>()>;
  using Done = std::function<void(const Job&, const Verdict&)>;

  /// `on_tick` is called at least ten times a second, and may throw Interrupted.
  Workers(const Subject& subject, unsigned count, std::function<void()> on_tick)
      : subject_(subject), count_(count), on_tick_(std::move(on_tick)) {}

  [[nodiscard]] unsigned count() const { return count_; }
  /// Returns when `next` has no more jobs, and all have ended.
  void run(const Next& next, const Done& done);
  Verdict run_one(const Job& job);
  /// For each schedule, how many of so many runs end with this signature.
  std::vector<unsigned> count_failures(std::span<const Schedule> schedules,
                                       const std::string& signature, unsigned runs);

 private:
  const Subject& subject_;
  unsigned count_;
  std::function<void()> on_tick_;
  /// The workers' TMPDIR, so that nothing stays if they are killed.
  os::PrivateDirectory directory_;
};

}  // namespace ibtwin::explore
