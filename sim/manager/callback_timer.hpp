// A timer that calls a function.
#pragma once

#include <functional>
#include <utility>

#include "sim/fabric/clock.hpp"

namespace ibtwin::manager {

class CallbackTimer final : public fabric::Timer {
 public:
  CallbackTimer(fabric::Clock& clock, std::function<void()> action)
      : Timer(clock), action_(std::move(action)) {}

  /// It expires once the packets under way have arrived. A timer that is running is left alone.
  void start_soon() {
    if (!running()) start(fabric::Time::zero());
  }

 private:
  void on_expiry() override { action_(); }

  std::function<void()> action_;
};

}  // namespace ibtwin::manager
