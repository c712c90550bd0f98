// Taking signals in turn, so that every way out passes the destructors.
#pragma once

#include <chrono>
#include <csignal>
#include <optional>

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

/// Blocks them for good. Make it before any thread, so that all inherit that.
class Signals {
 public:
  Signals();

  /// Without a limit, waits until there is one.
  [[nodiscard]] std::optional<Signal> next(
      std::optional<std::chrono::nanoseconds> limit = {}) const;

 private:
  sigset_t taken_{};
};

}  // namespace ibtwin::cli
