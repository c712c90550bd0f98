// Whether the server spins for the next write, or sleeps.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace ibtwin::transport {

/// Spinning pays only while the client has a core of its own and writes again soon. Nothing says
/// so in advance, so the server tries, and tries half as often after each spin that did not pay.
class SpinPolicy {
 public:
  /// A spin ends when nothing has been written for this long.
  static constexpr std::chrono::microseconds patience{100};

  explicit SpinPolicy(bool is_allowed) : is_allowed_(is_allowed) {}

  /// Ask each time that a write has woken the server.
  bool should_start() {
    if (skips_left_ == 0) return is_allowed_;
    --skips_left_;
    return false;
  }

  /// Ask before a spin that would share the client's core. Moving can mean a wait for the other
  /// core, so it is for clients that have kept writing, and seldom.
  bool should_move(std::chrono::steady_clock::time_point now) {
    if (penalty_ < enough || now - last_move_ < std::chrono::milliseconds(10)) return false;
    last_move_ = now;
    return true;
  }

  void count(unsigned writes) { writes_ = std::min(writes_ + writes, enough); }

  void end() {
    const bool has_paid = std::exchange(writes_, 0) == enough;
    skips_left_ = penalty_ = has_paid ? 0 : std::min(2 * penalty_ + 1, max_penalty);
  }

 private:
  /// The wake-ups that one wasted `patience` is worth.
  static constexpr unsigned enough = 8;
  static constexpr unsigned max_penalty = 127;

  bool is_allowed_;
  std::chrono::steady_clock::time_point last_move_;
  unsigned writes_ = 0;
  unsigned penalty_ = 0;
  unsigned skips_left_ = 0;
};

}  // namespace ibtwin::transport
