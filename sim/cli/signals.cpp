#include "sim/cli/signals.hpp"

#include <algorithm>

#include "sim/os/forced_exit.hpp"

namespace ibtwin::cli {

using namespace std::chrono_literals;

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
  watcher_ = std::thread([this] { watch(); });
}

Signals::~Signals() {
  {
    const std::scoped_lock lock(mutex_);
    is_done_ = true;
    pthread_kill(watcher_.native_handle(), SIGCHLD);
  }
  watcher_.join();
}

std::optional<Signal> Signals::next(std::optional<std::chrono::nanoseconds> limit) const {
  std::unique_lock lock(mutex_);
  const auto has_one = [&] { return !waiting_.empty(); };
  away_since_.reset();
  if (limit) {
    has_signal_.wait_for(lock, *limit, has_one);
  } else {
    has_signal_.wait(lock, has_one);
  }
  away_since_ = Clock::now();
  if (!has_one()) return std::nullopt;
  const Signal signal = waiting_.front();
  waiting_.pop_front();
  return signal;
}

void Signals::exit_with(int status) const {
  const std::scoped_lock lock(mutex_);
  status_ = status;
}

void Signals::watch() {
  // A command that `run` has started may outlive a Ctrl-C for good, as a shell does.
  constexpr auto request_lasts = 10s;
  constexpr timespec until_next_check{.tv_sec = 0, .tv_nsec = 50'000'000};
  while (true) {
    siginfo_t info{};
    const int number = sigtimedwait(&taken_, &info, request_ ? &until_next_check : nullptr);
    const std::scoped_lock lock(mutex_);
    if (is_done_) return;
    const Clock::time_point now = Clock::now();
    if (request_ && now - requested_at_ > request_lasts) request_.reset();
    check_owner(now);
    if (number < 0) continue;
    const Signal signal{.number = number, .is_from_terminal = info.si_code == SI_KERNEL};
    // As in the kernel, a signal that is already waiting is not counted again.
    if (std::ranges::count(waiting_, number, &Signal::number) == 0) waiting_.push_back(signal);
    has_signal_.notify_one();
    if (signal.asks_to_end() && !std::exchange(request_, signal)) requested_at_ = now;
  }
}

void Signals::check_owner(Clock::time_point now) const {
  constexpr auto grace = 500ms;
  if (request_ && away_since_ && now - std::max(*away_since_, requested_at_) >= grace)
    os::force_exit(status_.value_or(request_->status()));
}

}  // namespace ibtwin::cli
