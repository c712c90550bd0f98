#include "sim/cli/signals.hpp"

#include <algorithm>

namespace ibtwin::cli {

Signals::Signals() {
  sigemptyset(&taken_);
  for (const int number : {SIGINT, SIGTERM, SIGQUIT, SIGCHLD, SIGPIPE, SIGUSR1, SIGUSR2})
    sigaddset(&taken_, number);
  // Under nohup a hang-up must stay ignored.
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&taken_, SIGHUP);
  // If this were inherited as ignored, children would leave no status.
  std::signal(SIGCHLD, SIG_DFL);
  pthread_sigmask(SIG_BLOCK, &taken_, nullptr);
}

std::optional<Signal> Signals::next(std::optional<std::chrono::nanoseconds> limit) const {
  const std::int64_t nanoseconds = limit ? std::max<std::int64_t>(limit->count(), 0) : 0;
  const timespec wait{.tv_sec = nanoseconds / std::nano::den,
                      .tv_nsec = nanoseconds % std::nano::den};
  siginfo_t info{};
  if (sigtimedwait(&taken_, &info, limit ? &wait : nullptr) < 0) return std::nullopt;
  return Signal{.number = info.si_signo, .is_from_terminal = info.si_code == SI_KERNEL};
}

}  // namespace ibtwin::cli
