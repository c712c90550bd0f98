// A timer that calls a function.
#pragma once

#include <functional>
#include <utility>

#include "sim/fabric/clock.hpp"

namespace ibtwin::manager {

class Alarm final : public fabric::Timer {
 public:
  Alarm(fabric::Clock& clock, std::function<void()> action)
      : Timer(clock), action_(std::move(action)) {}

  /// Once the packets under way have arrived. Asking again does not put it off.
  void ring_soon() {
    if (!running()) start(fabric::Time::zero());
  }

 private:
  void on_expiry() override { action_(); }

  std::function<void()> action_;
};

}  // namespace ibtwin::manager
