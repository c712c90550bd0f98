#include "sim/explore/campaign.hpp"

#include <algorithm>
#include <deque>

#include "sim/explore/plan.hpp"
#include "sim/explore/shrink.hpp"
#include "sim/explore/workers.hpp"
#include "sim/os/output_file.hpp"

namespace ibtwin::explore {
namespace {

constexpr std::string_view test_template =
    R"("""Fails for as long as the failure in {0}.json comes again."""

from pathlib import Path

import ibtwin


def test_failure_{0}():
    replayed = ibtwin.replay(Path(__file__).with_name("{0}.json"))
    assert not replayed.failed, replayed.text
)";

class Campaign {
 public:
  Campaign(const CampaignOptions& options, const std::function<void(const Progress&)>& on_tick)
      : options_(options),
        common_(options.common),
        workers_(common_.subject, options.jobs, [this, &on_tick] { on_tick(progress); }) {}

  void run() {
    const Verdict clean = run_clean();
    if (!clean.signature.empty()) {
      progress.counts[clean.signature] = ++progress.episodes;
      return save(clean_run(common_.subject), clean);
    }
    const Plan plan(common_.subject, clean, options_.seed);
    const auto next = [&]() -> std::optional<Workers::Job> {
      if (!fresh_.empty() || is_over()) return std::nullopt;
      return Workers::Job{plan.at(options_.shard + options_.shards * started_++)};
    };
    do {
      workers_.run(next, [this](const Workers::Job& job, const Verdict& verdict) {
        count(job.schedule, verdict);
      });
      for (; !fresh_.empty(); fresh_.pop_front()) {
        if (!is_saved(fresh_.front().second.signature))
          save(fresh_.front().first, fresh_.front().second);
      }
    } while (!is_over());
  }

  Progress progress;

 private:
  static constexpr std::size_t most_failures = 50;

  [[nodiscard]] bool is_over() const {
    return started_ >= options_.most_episodes || progress.failures.size() >= most_failures ||
           std::chrono::steady_clock::now() - start_ >= options_.time;
  }

  [[nodiscard]] bool is_saved(const std::string& signature) const {
    return std::ranges::count(progress.failures, signature, &SavedFailure::signature) > 0;
  }

  /// What is unsound without any fault, such as minhop's credit loop on a ring, is no finding.
  Verdict run_clean() {
    while (true) {
      Verdict verdict =
          workers_.run_one({.schedule = clean_run(common_.subject), .counts_smps = true});
      if (verdict.signature.starts_with("exit with"))
        throw Error(fmt::format("without any fault, OpenSM ends: {}. {}", verdict.signature,
                                verdict.detail));
      if (!verdict.signature.starts_with(unsound)) return verdict;
      common_.subject.tolerated.push_back(verdict.signature.substr(unsound.size()));
      progress.tolerated = common_.subject.tolerated;
    }
  }

  void count(const Schedule& schedule, const Verdict& verdict) {
    // A failure that did not come again gets a few more chances, with other schedules.
    constexpr std::uint64_t most_tries = 3;
    ++progress.episodes;
    if (verdict.signature.empty() || ++progress.counts[verdict.signature] > most_tries) return;
    if (!is_saved(verdict.signature)) fresh_.emplace_back(schedule, verdict);
  }

  /// One that fails in so many runs in a row. It tries as many at a time as there are workers.
  std::optional<std::size_t> find_failing(std::span<const Schedule> candidates,
                                          const std::string& signature, unsigned in_a_row) {
    // An SM that never rests lets no clock jump, and each of its episodes takes a minute.
    constexpr std::chrono::minutes most_overtime{2};
    for (std::size_t first = 0; first < candidates.size(); first += workers_.count()) {
      if (std::chrono::steady_clock::now() - start_ > options_.time + most_overtime) break;
      const auto batch = candidates.subspan(
          first, std::min<std::size_t>(workers_.count(), candidates.size() - first));
      const std::vector<unsigned> failures = workers_.count_failures(batch, signature, 1);
      for (std::size_t index = 0; index < batch.size(); ++index) {
        if (failures[index] == 1 &&
            count_failures(batch[index], signature, in_a_row - 1) == in_a_row - 1)
          return first + index;
      }
    }
    return std::nullopt;
  }

  unsigned count_failures(const Schedule& schedule, const std::string& signature, unsigned runs) {
    return workers_.count_failures({&schedule, 1}, signature, runs)[0];
  }

  void save(const Schedule& found, const Verdict& verdict) {
    constexpr unsigned runs = 10;
    // With fewer, not even a replay's many attempts would bring it back nine times in ten.
    constexpr unsigned least_failures = 3;
    const std::string& signature = progress.shrinking = verdict.signature;
    Replay replay = common_;
    replay.signature = signature;
    replay.detail = verdict.detail;
    replay.runs = runs;
    // If the result is unreliable, a cut has passed by luck. The second try is more careful.
    for (const unsigned in_a_row : {1, 4}) {
      const Schedule smallest = shrink(found, [&](std::span<const Schedule> candidates) {
        return find_failing(candidates, signature, in_a_row);
      });
      if (const unsigned failed = count_failures(smallest, signature, runs);
          failed > replay.failed) {
        replay.schedule = smallest;
        replay.failed = failed;
      }
      if (replay.failed >= runs - 1) break;
    }
    if (replay.failed >= least_failures) write_files(replay);
    progress.shrinking.clear();
  }

  void write_files(Replay& replay) {
    // Making the folder claims the number, so shards can share one place and nothing is replaced.
    std::string name;
    for (unsigned number = 1; name.empty(); ++number) {
      const std::filesystem::path folder = options_.folder / std::to_string(number);
      if (!exists(folder) && !exists(options_.folder / fmt::format("{}.json", number)) &&
          create_directory(folder))
        name = std::to_string(number);
    }
    for (unsigned attempt = 0; attempt < replay.attempts(); ++attempt) {
      const Verdict logged = workers_.run_one({replay.schedule, options_.folder / name});
      if (logged.signature != replay.signature) continue;
      replay.detail = logged.detail;
      break;
    }
    const std::filesystem::path file = options_.folder / (name + ".json");
    os::write_whole_file(file, write_replay(replay));
    os::write_whole_file(options_.folder / fmt::format("test_failure_{}.py", name),
                         fmt::format(test_template, name));
    progress.failures.push_back(
        {file, replay.schedule, replay.signature, replay.failed, replay.runs});
  }

  const CampaignOptions& options_;
  Replay common_;
  Workers workers_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::uint64_t started_ = 0;
  /// Failures of a kind that has not been saved.
  std::deque<std::pair<Schedule, Verdict>> fresh_;
};

}  // namespace

Progress run_campaign(const CampaignOptions& options,
                      const std::function<void(const Progress&)>& on_tick) {
  Campaign campaign(options, on_tick);
  try {
    campaign.run();
  } catch (const Interrupted&) {  // NOLINT(*-empty-catch)
    // What has been saved stays.
  }
  return campaign.progress;
}

}  // namespace ibtwin::explore
