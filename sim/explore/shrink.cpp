#include "sim/explore/shrink.hpp"

#include <algorithm>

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
  for (std::size_t index = 0; index < schedule.steps.size(); ++index) {
    const Step& step = schedule.steps[index];
    for (std::size_t count = step.commands.size() / 2; count > 0; count /= 2) {
      for (std::size_t first = 0; first < step.commands.size(); first += count)
        erase(copy()[index].commands, first, count);
    }
    if (step.nth > 1) copy()[index].nth = 1;
    if (step.at > 0) copy()[index].at = 0;
  }
  return all;
}

}  // namespace

Schedule shrink(Schedule schedule, const std::function<bool(const Schedule&)>& still_fails) {
  while (true) {
    std::vector<Schedule> candidates = simpler_than(schedule);
    const auto found = std::ranges::find_if(candidates, still_fails);
    if (found == candidates.end()) return schedule;
    schedule = std::move(*found);
  }
}

}  // namespace ibtwin::explore
