// Simulated time and its timers. Time moves only when somebody says so.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace ibtwin::fabric {

/// Both a span and, counted from the fabric's start, a moment.
using Time = std::chrono::nanoseconds;

class Clock;

/// Derive from it to be called back. The callback may destroy the timer.
class Timer {
 public:
  explicit Timer(Clock& clock) : clock_(clock) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  virtual ~Timer() { stop(); }

  /// Replaces any earlier deadline. A zero delay ends once the packets under way have arrived.
  void start(Time delay);
  void stop();
  [[nodiscard]] bool running() const { return slot_ != no_slot; }

 private:
  friend class Clock;
  static constexpr std::size_t no_slot = SIZE_MAX;

  virtual void on_expiry() = 0;

  Clock& clock_;
  std::size_t slot_ = no_slot;
};

/// Timers expire by deadline, and in the order of starting where deadlines are equal.
class Clock {
 public:
  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] std::optional<Time> next_deadline() const;

  /// Moves to the next deadline and fires its timer. If none is due by `limit`, moves there instead
  /// and gives false.
  bool fire_next(Time limit);

 private:
  friend class Timer;

  struct Entry {
    Time deadline;
    std::uint64_t order;
    Timer* timer;

    [[nodiscard]] bool precedes(const Entry& other) const {
      return deadline != other.deadline ? deadline < other.deadline : order < other.order;
    }
  };

  void insert(Timer& timer, Time deadline);
  void erase(Timer& timer);
  void sift(std::size_t slot, Entry entry);
  void place(std::size_t slot, Entry entry);

  // A binary heap whose timers know their slots, since nearly every timer is stopped early.
  std::vector<Entry> heap_;
  std::uint64_t started_ = 0;
  Time now_{};
};

}  // namespace ibtwin::fabric
