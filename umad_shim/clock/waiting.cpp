#include "clock/waiting.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>

#include "umad_shim/protocol/managed.hpp"

namespace shim::shared_clock {
namespace {

using ibtwin::protocol::SharedTime;

/// For a wait of centuries, so that no sum overflows.
constexpr Nanoseconds longest = INT64_MAX / 2;

constinit std::atomic<SharedTime*> shared;
constinit std::atomic<bool> has_looked;
/// By entry of `waits`, for this process's threads.
constinit std::array<std::atomic<const void*>, std::tuple_size_v<decltype(SharedTime::waits)>>
    conditions{};
/// No entry from this one on has been used by this process.
constinit std::atomic<int> entries_used;

__attribute__((tls_model("initial-exec"))) constinit thread_local timespec slice_end{};
__attribute__((tls_model("initial-exec"))) constinit thread_local std::atomic<bool> has_wakeup;

void on_wakeup(int /*signal*/) {
  slice_end = {};
  has_wakeup = true;
}

/// False if the program has a use of its own for the signal.
bool handle_wakeups() {
  struct sigaction action {};
  if (sigaction(ibtwin::protocol::wakeup_signal, nullptr, &action) != 0) return false;
  if (action.sa_handler != SIG_DFL) return action.sa_handler == on_wakeup;
  action.sa_handler = on_wakeup;
  action.sa_flags = SA_RESTART;
  return sigaction(ibtwin::protocol::wakeup_signal, &action, nullptr) == 0;
}

/// The simulator finds descendants by itself, unless their parent ends first.
void join(SharedTime& time) {
  if (std::getenv(ibtwin::protocol::sm_folder_variable) != nullptr) return;
  const auto pid = static_cast<std::int32_t>(sys(SYS_getpid));
  for (auto& entry : time.processes) {
    std::int32_t seen = 0;
    if (entry.compare_exchange_strong(seen, pid) || seen == pid) return;
  }
  time.is_full = true;
}

void join_after_fork() {
  for (auto& condition : conditions) condition = nullptr;
  join(*shared.load());
}

/// Another library's constructor may ask for the time before ours has run.
SharedTime* shared_time() {
  if (has_looked.load(std::memory_order_acquire) || has_looked.exchange(true)) return shared;
  const char* path = std::getenv(ibtwin::protocol::clock_variable);
  if (path == nullptr) return nullptr;
  const Owned file(sys(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC));
  if (file) shared = map_shared<SharedTime>(file, PROT_READ | PROT_WRITE);
  return shared;
}

__attribute__((constructor)) void start() {
  if (shared_time() == nullptr) return;
  join(*shared.load());
  pthread_atfork(nullptr, nullptr, join_after_fork);
}

}  // namespace

bool is_shared() { return shared_time() != nullptr; }
void stop_jumps() { shared.load()->is_full = true; }
Nanoseconds offset() { return is_shared() ? shared.load()->offset_ns.load() : 0; }

bool follows_shared_clock(clockid_t clock) {
  return clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID && clock != CLOCK_THREAD_CPUTIME_ID &&
         is_shared();
}

Nanoseconds real_now(clockid_t clock) {
  timespec now{};
  IBTWIN_NEXT(clock_gettime)(clock, &now);
  return to_nanoseconds(now);
}

bool is_valid(const timespec* time) {
  return !is_null(time) && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < second;
}

Nanoseconds to_nanoseconds(const timespec& time) {
  return std::min<Nanoseconds>(time.tv_sec, longest / second) * second + time.tv_nsec;
}

Wait::Wait(Nanoseconds span, Wakeup wakeup, const void* condition)
    : deadline_(real_now(CLOCK_MONOTONIC) + offset() + std::max<Nanoseconds>(span, 0)),
      thread_(static_cast<std::int32_t>(sys(SYS_gettid))),
      takes_signal_(wakeup == Wakeup::by_signal && handle_wakeups()) {
  if (takes_signal_) {
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, ibtwin::protocol::wakeup_signal);
    pthread_sigmask(SIG_UNBLOCK, &ours, &mask_);
  }
  auto& waits = shared.load()->waits;
  for (int index = 0; index < std::ssize(waits); ++index) {
    std::int32_t nobody = 0;
    if (!waits[index].thread.compare_exchange_strong(nobody, thread_)) continue;
    index_ = index;
    ++waits[index].number;
    waits[index].deadline = deadline_;
    waits[index].takes_signal = takes_signal_;
    for (int used = entries_used;
         used <= index && !entries_used.compare_exchange_weak(used, index + 1);) {
    }
    conditions[index] = condition;
    return;
  }
  stop_jumps();
}

Wait::~Wait() {
  if (index_ >= 0) {
    conditions[index_] = nullptr;
    // Not for ever, since the simulator may have been killed as it held the entry.
    constexpr int most_yields = 100'000;
    auto& holder = shared.load()->waits[index_].thread;
    for (int yields = 0; yields < most_yields; ++yields) {
      std::int32_t expected = thread_;
      if (holder.compare_exchange_strong(expected, 0)) break;
      sys(SYS_sched_yield);
    }
  }
  // A wakeup that is on its way arrives in this call, and so interrupts none of the program's.
  if (takes_signal_) pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

Nanoseconds Wait::left() const {
  return std::max<Nanoseconds>(deadline_ - real_now(CLOCK_MONOTONIC) - offset(), 0);
}

Nanoseconds Wait::slice() const {
  // Without the wakeup, a jump reaches a waiting thread this late.
  constexpr Nanoseconds short_slice = 1'000'000;
  has_wakeup = false;
  return std::min(left(), takes_signal_ ? ibtwin::protocol::longest_slice : short_slice);
}

const timespec* Wait::end_of_slice(clockid_t clock) const {
  slice_end = to_timespec(real_now(clock) + slice());
  if (has_wakeup) slice_end = {};
  return &slice_end;
}

bool Wait::was_woken() { return has_wakeup; }

bool Wait::is_signalled() const { return index_ < 0 || conditions[index_] == nullptr; }

void note_signal(const void* condition) {
  for (int index = 0; index < entries_used; ++index) {
    const void* expected = condition;
    if (conditions[index].compare_exchange_strong(expected, nullptr))
      shared.load()->waits[index].deadline = 0;
  }
}

}  // namespace shim::shared_clock
