// Waiting by the shared clock. No call lets the simulator end another process's wait, so a wait is
// made of short real ones, between which it looks at the clock.
#pragma once

#include <ctime>

#include "libc.hpp"
#include "umad_shim/protocol/clock.hpp"

namespace shim::shared_clock {

using Nanoseconds = std::int64_t;
inline constexpr Nanoseconds second = 1'000'000'000;

/// 0 in a process that shares no clock.
Nanoseconds offset();
bool is_shared();
/// For when the simulator cannot be told of a deadline. The clock then runs with the real one.
void stop_jumps();
/// Whether that clock counts time that passes, and not work that is done.
bool follows_shared_clock(clockid_t clock);
Nanoseconds real_now(clockid_t clock);

bool is_valid(const timespec* time);
Nanoseconds to_nanoseconds(const timespec& time);
inline timespec to_timespec(Nanoseconds time) { return {time / second, time % second}; }
/// The time until that moment of a shared clock.
inline Nanoseconds until(clockid_t clock, const timespec& moment) {
  return to_nanoseconds(moment) - real_now(clock) - offset();
}

/// While it lives, the simulator knows when this thread wants to wake.
class Wait {
 public:
  /// `condition` is the condition variable that it waits for, if any.
  explicit Wait(Nanoseconds span, const void* condition = nullptr);
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait();

  /// 0 once the time is up.
  [[nodiscard]] Nanoseconds left() const;
  /// How long the next real wait may be.
  [[nodiscard]] Nanoseconds slice() const;
  /// Whether its condition variable has been signalled, perhaps between two slices.
  [[nodiscard]] bool is_signalled() const;

 private:
  Nanoseconds deadline_;
  int index_ = -1;
};

void note_signal(const void* condition);

/// Calls `attempt` with a real timeout until it gives something other than `timed_out`, or the time
/// is up. It is called at least once.
template <class Attempt>
int wait_for(Nanoseconds span, int timed_out, Attempt attempt) {
  for (const Wait wait(span);;) {
    const bool is_last = wait.left() == 0;
    const int result = attempt(wait.slice());
    if (result != timed_out || is_last) return result;
  }
}

}  // namespace shim::shared_clock
