#include "sim/explore/episode.hpp"

#include <algorithm>

#include "sim/explore/judge.hpp"
#include "sim/os/private_directory.hpp"

namespace ibtwin::explore {
namespace {

using fabric::Time;

Time time_of(double seconds) {
  return std::chrono::round<Time>(std::chrono::duration<double>(seconds));
}

/// Plays the steps of one phase. All their faults have ended when it is over.
class PhasePlayer {
 public:
  PhasePlayer(Testbed& testbed, Verdict& verdict) : testbed_(testbed), verdict_(verdict) {}

  /// `begin` is called after the steps that start with the phase.
  void play(const std::vector<Step>& steps, Phase phase, const std::function<void()>& begin) {
    const Time start = end_ = testbed_.now();
    for (const Step& step : steps) {
      if (step.phase == phase)
        agenda_.emplace(start + time_of(step.at), [this, &step] { arm(step); });
    }
    agenda_.emplace(start, [&] {
      begin();
      end_ += testbed_.now() - start;
    });
    while (!agenda_.empty() || testbed_.now() < end_) {
      const Time next = agenda_.empty() ? end_ : agenda_.begin()->first;
      if (next > start) testbed_.run_until(next);
      std::vector<const Step*> due;
      testbed_.with_watch([&](SmpWatch& watch) { due = watch.take_due_steps(); });
      for (const Step* step : due) perform(*step);
      if (!agenda_.empty() && agenda_.begin()->first <= testbed_.now())
        agenda_.extract(agenda_.begin()).mapped()();
    }
    testbed_.with_watch([&](SmpWatch& watch) { verdict_.smps.at(raw(phase)) = watch.end_phase(); });
    for (const Json& fault : made_) testbed_.ctl("undo " + to_text(fault));
  }

 private:
  /// The phase goes on for this long after a step, so that its faults meet the SM's retries.
  static constexpr std::chrono::seconds aftermath{3};

  void arm(const Step& step) {
    if (!step.on) return perform(step);
    testbed_.with_watch([&](SmpWatch& watch) { watch.await(step); });
    end_ = std::max(end_, testbed_.now() + aftermath);
  }

  void perform(const Step& step) {
    const Time now = testbed_.now();
    end_ = std::max(end_, now + aftermath);
    for (const std::string& command : step.commands) {
      try {
        const Json result = testbed_.ctl(command);
        if (!result.contains("fault")) continue;
        made_.push_back(result["fault"]);
        if (step.lasts) {
          agenda_.emplace(now + time_of(*step.lasts),
                          [this, fault = made_.back()] { testbed_.ctl("undo " + to_text(fault)); });
        }
      } catch (const Error& error) {
        verdict_.refusals.push_back(command + ": " + error.what());
      }
    }
  }

  Testbed& testbed_;
  Verdict& verdict_;
  /// Equal times keep their order.
  std::multimap<Time, std::function<void()>> agenda_;
  std::vector<Json> made_;
  Time end_{};
};

void play(Testbed& testbed, const Subject& subject, const Schedule& schedule, Verdict& verdict) {
  PhasePlayer(testbed, verdict).play(schedule.steps, Phase::bring_up, [&] {
    if (subject.options.sm == twin::Sm::opensm) testbed.start_opensms();
  });
  if (std::ranges::count(schedule.steps, Phase::live, &Step::phase) > 0) {
    await_recovery(testbed, subject, false);
    testbed.with_watch([&](SmpWatch& watch) {
      for (const auto& [kind, count] : watch.end_phase()) verdict.smps[0][kind] += count;
    });
    PhasePlayer(testbed, verdict).play(schedule.steps, Phase::live, [] {});
  }
  await_recovery(testbed, subject, true);
}

void keep_logs(Testbed& testbed, const std::filesystem::path& folder) {
  for (const Json& manager : testbed.ctl("sms")) {
    for (const char* kind : {"log", "output"}) {
      const std::filesystem::path file = manager[kind].get<std::string>();
      const std::string name = fmt::format("opensm{}.{}", to_text(manager["sm"]), kind);
      if (exists(file))
        copy_file(file, folder / name, std::filesystem::copy_options::overwrite_existing);
    }
  }
}

}  // namespace

Verdict run_episode(const Subject& subject, const Schedule& schedule,
                    const std::filesystem::path& folder) {
  Verdict verdict;
  try {
    Testbed testbed(subject, schedule.seed, folder.empty() ? "" : folder / "trace.txt");
    try {
      play(testbed, subject, schedule, verdict);
      if (!subject.check.empty()) {
        const os::PrivateDirectory scratch;
        run_check(testbed, subject, (folder.empty() ? scratch.path() : folder) / "check.output");
      }
    } catch (Failure& failure) {
      verdict.signature = std::move(failure.signature);
      verdict.detail = std::move(failure.detail);
      verdict.is_crash = failure.is_crash;
    }
    if (!folder.empty()) keep_logs(testbed, folder);
  } catch (const std::exception& error) {
    verdict.error = error.what();
  }
  return verdict;
}

}  // namespace ibtwin::explore
