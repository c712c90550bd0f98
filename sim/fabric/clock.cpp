#include "sim/fabric/clock.hpp"

#include <algorithm>
#include <utility>

namespace ibtwin::fabric {

void Timer::start(Time delay) {
  stop();
  clock_.insert(*this, clock_.now() + delay);
}

void Timer::stop() {
  if (running()) clock_.erase(*this);
}

std::optional<Time> Clock::next_deadline() const {
  return heap_.empty() ? std::nullopt : std::optional(heap_[0].deadline);
}

bool Clock::fire_next(Time limit) {
  if (heap_.empty() || heap_[0].deadline > limit) {
    now_ = std::max(now_, limit);
    return false;
  }
  Timer& timer = *heap_[0].timer;
  now_ = std::max(now_, heap_[0].deadline);
  erase(timer);
  timer.on_expiry();
  return true;
}

void Clock::insert(Timer& timer, Time deadline) {
  const Entry entry{.deadline = deadline, .order = started_++, .timer = &timer};
  heap_.push_back(entry);
  sift(heap_.size() - 1, entry);
}

void Clock::erase(Timer& timer) {
  const std::size_t slot = std::exchange(timer.slot_, Timer::no_slot);
  const Entry last = heap_.back();
  heap_.pop_back();
  if (slot < heap_.size()) sift(slot, last);
}

void Clock::sift(std::size_t slot, Entry entry) {
  while (slot > 0 && entry.precedes(heap_[(slot - 1) / 2])) {
    place(slot, heap_[(slot - 1) / 2]);
    slot = (slot - 1) / 2;
  }
  for (std::size_t child = 2 * slot + 1; child < heap_.size(); child = 2 * slot + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1].precedes(heap_[child])) ++child;
    if (!heap_[child].precedes(entry)) break;
    place(slot, heap_[child]);
    slot = child;
  }
  place(slot, entry);
}

void Clock::place(std::size_t slot, Entry entry) {
  heap_[slot] = entry;
  entry.timer->slot_ = slot;
}

}  // namespace ibtwin::fabric
