#include "sim/explore/shrink.hpp"

#include <algorithm>
#include <bit>

namespace ibtwin::explore {
namespace {

/// The larger cuts come first.
std::vector<Schedule> simpler_than(const Schedule& schedule) {
  std::vector<Schedule> all;
  const auto copy = [&]() -> std::vector<Step>& { return all.emplace_back(schedule).steps; };
  const auto erase = [](auto& list, std::size_t first, std::size_t count) {
    list.erase(list.begin() + first, list.begin() + std::min(first + count, list.size()));
  };
  for (std::size_t index = schedule.steps.size(); index-- > 0;) erase(copy(), index, 1);
  std::size_t longest = 0;
  for (const Step& step : schedule.steps) longest = std::max(longest, step.commands.size());
  for (std::size_t count = std::bit_ceil(longest) / 2; count > 0; count /= 2) {
    for (std::size_t index = 0; index < schedule.steps.size(); ++index) {
      const std::size_t size = schedule.steps[index].commands.size();
      for (std::size_t first = 0; count < size && first < size; first += count)
        erase(copy()[index].commands, first, count);
    }
  }
  for (std::size_t index = 0; index < schedule.steps.size(); ++index) {
    const Step& step = schedule.steps[index];
    if (step.nth > 1) copy()[index].nth = 1;
    if (step.at > 0) copy()[index].at = 0;
    if (step.lasts) copy()[index].lasts.reset();
  }
  // A step that waits for an SMP must often stay as early as the one that causes it.
  if (std::ranges::count_if(schedule.steps, [](const Step& step) { return step.at > 0; }) > 1) {
    for (Step& step : copy()) step.at = 0;
  }
  return all;
}

}  // namespace

Schedule shrink(Schedule schedule, const FindFailing& find_failing) {
  while (true) {
    std::vector<Schedule> candidates = simpler_than(schedule);
    const std::optional<std::size_t> found = find_failing(candidates);
    if (!found) return schedule;
    schedule = std::move(candidates[*found]);
  }
}

}  // namespace ibtwin::explore
