// Waiting by the shared clock. A wait is made of real ones, between which it looks at the clock. A
// signal from the simulator cuts the last one short.
#pragma once

#include <csignal>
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
  /// A call that sets a signal mask of its own, or waits for signals, must do without the wakeup.
  enum class Wakeup : bool { none, by_signal };

  /// `condition` is the condition variable that it waits for, if any.
  explicit Wait(Nanoseconds span, Wakeup wakeup = Wakeup::by_signal,
                const void* condition = nullptr);
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait();

  /// 0 once the time is up.
  [[nodiscard]] Nanoseconds left() const;
  /// How long the next real wait may be.
  [[nodiscard]] Nanoseconds slice() const;
  /// The same as a real moment. glibc goes on waiting for such a moment after a signal, so the
  /// wakeup changes it to one in the past.
  [[nodiscard]] const timespec* end_of_slice(clockid_t clock) const;
  /// Whether the wakeup has come since the slice began.
  [[nodiscard]] static bool was_woken();
  /// Whether its condition variable has been signalled, perhaps between two slices.
  [[nodiscard]] bool is_signalled() const;

 private:
  Nanoseconds deadline_;
  int index_ = -1;
  std::int32_t thread_;
  bool takes_signal_;
  sigset_t mask_{};
};

void note_signal(const void* condition);

/// Calls `attempt` for one slice after another, until it gives something other than `timed_out` or
/// the time is up. It is called at least once. It fails as libc's calls do, with -1 and errno.
template <class Attempt>
int wait_for(Nanoseconds span, Wait::Wakeup wakeup, int timed_out, Attempt attempt) {
  const int error_before = errno;
  for (const Wait wait(span, wakeup);;) {
    const bool is_last = wait.left() == 0;
    const int result = attempt(wait);
    if (result < 0 && errno == EINTR && Wait::was_woken()) {
      errno = error_before;
    } else if (result != timed_out || is_last) {
      return result;
    }
  }
}

}  // namespace shim::shared_clock
