// Whether the server spins for the next write, or sleeps.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace ibtwin::transport {

/// A spin saves time only if the program has a core of its own and writes again soon. That cannot
/// be known in advance, so the server tries. After each spin that served too few writes to be worth
/// its CPU time, it sleeps through twice as many wake-ups before it tries again.
class SpinPolicy {
 public:
  /// A spin ends when nothing has been written for this long.
  static constexpr std::chrono::microseconds max_idle{100};

  explicit SpinPolicy(bool is_allowed) : is_allowed_(is_allowed) {}

  /// Ask each time that a write has woken the server.
  bool should_start() {
    if (skips_left_ == 0) return is_allowed_;
    --skips_left_;
    return false;
  }

  /// Ask before a spin that would share the program's core. Moving can mean a wait for the other
  /// core, so it is done seldom, and only for a program that has kept writing.
  bool should_move(std::chrono::steady_clock::time_point now) {
    if (backoff_ < enough_writes || now - last_move_ < std::chrono::milliseconds(10)) return false;
    last_move_ = now;
    return true;
  }

  void count(unsigned writes) { writes_ = std::min(writes_ + writes, enough_writes); }

  void end() {
    const bool was_worth_it = std::exchange(writes_, 0) == enough_writes;
    skips_left_ = backoff_ = was_worth_it ? 0 : std::min(2 * backoff_ + 1, max_backoff);
  }

 private:
  /// This many wake-ups take as long as the idle time at the end of a spin.
  static constexpr unsigned enough_writes = 8;
  static constexpr unsigned max_backoff = 127;

  bool is_allowed_;
  std::chrono::steady_clock::time_point last_move_;
  unsigned writes_ = 0;
  unsigned backoff_ = 0;
  unsigned skips_left_ = 0;
};

}  // namespace ibtwin::transport
