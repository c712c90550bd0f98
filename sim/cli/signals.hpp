// Taking signals in turn, so that every way out passes the destructors.
#pragma once

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

namespace ibtwin::cli {

struct Signal {
  int number = 0;
  /// Then the whole foreground process group has got it.
  bool is_from_terminal = false;

  [[nodiscard]] bool asks_to_end() const {
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
  }
  /// As a shell reports death by this signal.
  [[nodiscard]] int status() const { return 128 + number; }
};

/// Blocks them for good. Make it before any other thread, so that all inherit that.
///
/// The fabric may be busy with a long sweep, or stuck behind a pipe. So if a signal has asked the
/// process to end, and its owner then stays away from next() for half a second, the process ends
/// by os::force_exit.
class Signals {
 public:
  Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  /// Without a limit, waits until there is one.
  [[nodiscard]] std::optional<Signal> next(
      std::optional<std::chrono::nanoseconds> limit = {}) const;
  /// The status of a forced exit, in place of the signal's own.
  void exit_with(int status) const;

 private:
  using Clock = std::chrono::steady_clock;

  void watch();
  void check_owner(Clock::time_point now) const;

  sigset_t taken_{};
  /// It guards all the fields below it.
  mutable std::mutex mutex_;
  mutable std::condition_variable has_signal_;
  mutable std::deque<Signal> waiting_;
  /// Empty while the owner is in next().
  mutable std::optional<Clock::time_point> away_since_ = Clock::now();
  mutable std::optional<int> status_;
  /// The last signal that asked for the end, for as long as it counts.
  std::optional<Signal> request_;
  Clock::time_point requested_at_;
  bool is_done_ = false;
  std::thread watcher_;
};

}  // namespace ibtwin::cli
