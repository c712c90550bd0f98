// A timer that calls a function.
#pragma once

#include <functional>
#include <utility>

#include "sim/fabric/clock.hpp"

namespace ibtwin::fabric {

class CallbackTimer final : public Timer {
 public:
  CallbackTimer(Clock& clock, std::function<void()> action)
      : Timer(clock), action_(std::move(action)) {}

  /// It expires once the packets under way have arrived. A timer that is running is left alone.
  void start_soon() {
    if (!running()) start(Time::zero());
  }

 private:
  void on_expiry() override { action_(); }

  std::function<void()> action_;
};

}  // namespace ibtwin::fabric
