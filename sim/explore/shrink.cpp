#include "sim/explore/shrink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

namespace ibtwin::explore {
namespace {

struct Cut {
  /// Names it in a way that other cuts leave alone.
  std::string what;
  Schedule rest;
};

std::string label_of(const Step& step) {
  if (step.on) return to_text(to_json(*step.on));
  return step.commands.empty() ? "" : step.commands[0];
}

/// The larger ones come first.
std::vector<Cut> cuts_of(const Schedule& schedule) {
  std::vector<Cut> all;
  const std::vector<Step>& steps = schedule.steps;
  const auto cut = [&](std::string what) -> std::vector<Step>& {
    return all.emplace_back(Cut{std::move(what), schedule}).rest.steps;
  };
  const auto erase = [](auto& list, std::size_t first, std::size_t count) {
    list.erase(list.begin() + first, list.begin() + std::min(first + count, list.size()));
  };
  for (std::size_t count = std::bit_ceil(steps.size()) / 2; count > 1; count /= 2) {
    for (std::size_t first = 0; first + 1 < steps.size(); first += count)
      erase(cut(fmt::format("{} from {}", count, label_of(steps[first]))), first, count);
  }
  for (std::size_t index = steps.size(); index-- > 0;) erase(cut(label_of(steps[index])), index, 1);
  std::size_t longest = 0;
  for (const Step& step : steps) longest = std::max(longest, step.commands.size());
  for (std::size_t count = std::bit_ceil(longest) / 2; count > 0; count /= 2) {
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const std::vector<std::string>& commands = steps[index].commands;
      for (std::size_t first = 0; count < commands.size() && first < commands.size();
           first += count)
        erase(cut(fmt::format("{} commands from {}", count, commands[first]))[index].commands,
              first, count);
    }
  }
  // A step that waits for an SMP must often stay as early as the one that causes it.
  if (std::ranges::count_if(steps, [](const Step& step) { return step.at > 0; }) > 1) {
    for (Step& step : cut("all times")) step.at = 0;
  }
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Step& step = steps[index];
    if (step.nth > 1) cut("nth of " + label_of(step))[index].nth = 1;
    if (step.at > 0) cut("time of " + label_of(step))[index].at = 0;
    if (step.lasts) cut("end of " + label_of(step))[index].lasts.reset();
  }
  return all;
}

}  // namespace

Schedule shrink(Schedule schedule, const FindFailing& find_failing) {
  // A cut that has lost the failure will mostly lose it again, so it waits for the others.
  std::set<std::string> lost;
  while (true) {
    std::vector<Cut> cuts = cuts_of(schedule);
    std::ranges::stable_partition(cuts, [&](const Cut& cut) { return !lost.contains(cut.what); });
    std::vector<Schedule> candidates;
    for (const Cut& cut : cuts) candidates.push_back(cut.rest);
    const std::optional<std::size_t> found = find_failing(candidates);
    if (!found) return schedule;
    for (const Cut& cut : std::span(cuts).first(*found)) lost.insert(cut.what);
    schedule = std::move(candidates[*found]);
  }
}

}  // namespace ibtwin::explore
