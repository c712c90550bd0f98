// The latest changes that commands have made, for reports and for messages about a failed wait.
#pragma once

#include <deque>
#include <string>

#include "sim/fabric/clock.hpp"

namespace ibtwin::control {

class EventLog {
 public:
  struct Event {
    fabric::Time time;
    std::string text;
  };

  void add(Event event) {
    constexpr std::size_t remembered = 200;
    if (events_.size() == remembered) events_.pop_front();
    events_.push_back(std::move(event));
  }
  [[nodiscard]] const std::deque<Event>& events() const { return events_; }

 private:
  std::deque<Event> events_;
};

}  // namespace ibtwin::control
