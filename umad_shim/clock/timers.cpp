// The kernel's timers run by its own clock. While a program has one armed, a thread of ours waits
// for it by the shared clock, and then takes off what the jumps have skipped.
#include <pthread.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <csignal>

#include "clock/waiting.hpp"

using namespace shim::shared_clock;

namespace {

struct Timer {
  enum class Kind : std::uint8_t { none, file, posix, alarm };

  Kind kind = Kind::none;
  int fd = -1;
  timer_t id = nullptr;
  /// The clock's offset when it was last set.
  Nanoseconds offset = 0;

  [[nodiscard]] bool is(const Timer& other) const {
    return kind == other.kind && fd == other.fd && id == other.id;
  }
};

/// Guards all that follows.
constinit pthread_mutex_t timers_mutex = PTHREAD_MUTEX_INITIALIZER;
constinit pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
constinit std::array<Timer, 256> timers{};
constinit bool has_thread = false;

/// A signal's handler may set a timer too.
class Locked {
 public:
  Locked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
    pthread_mutex_lock(&timers_mutex);
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() {
    pthread_mutex_unlock(&timers_mutex);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t before_{};
};

timespec from_timeval(timeval time) { return {time.tv_sec, time.tv_usec * 1000}; }
timeval to_timeval(timespec time) { return {time.tv_sec, time.tv_nsec / 1000}; }

/// Zero for one that is disarmed or gone.
itimerspec setting_of(const Timer& timer) {
  itimerspec setting{};
  itimerval coarse{};
  if (timer.kind == Timer::Kind::file) timerfd_gettime(timer.fd, &setting);
  if (timer.kind == Timer::Kind::posix) timer_gettime(timer.id, &setting);
  if (timer.kind == Timer::Kind::alarm && getitimer(ITIMER_REAL, &coarse) == 0)
    setting = {from_timeval(coarse.it_interval), from_timeval(coarse.it_value)};
  return setting;
}

/// Gives the time that is then left, or 0 if it is not armed.
Nanoseconds catch_up(Timer& timer) {
  constexpr Nanoseconds at_once = 1000;
  const shim::KeptErrno kept;
  itimerspec setting = setting_of(timer);
  const Nanoseconds now = offset();
  const Nanoseconds skipped = now - std::exchange(timer.offset, now);
  if (to_nanoseconds(setting.it_value) == 0 || skipped == 0)
    return to_nanoseconds(setting.it_value);
  const Nanoseconds left = std::max(to_nanoseconds(setting.it_value) - skipped, at_once);
  setting.it_value = to_timespec(left);
  const itimerval coarse{to_timeval(setting.it_interval), to_timeval(setting.it_value)};
  if (timer.kind == Timer::Kind::file) IBTWIN_NEXT(timerfd_settime)(timer.fd, 0, &setting, nullptr);
  if (timer.kind == Timer::Kind::posix) IBTWIN_NEXT(timer_settime)(timer.id, 0, &setting, nullptr);
  if (timer.kind == Timer::Kind::alarm) IBTWIN_NEXT(setitimer)(ITIMER_REAL, &coarse, nullptr);
  return left;
}

[[noreturn]] void* follow_timers(void* /*unused*/) {
  for (const Locked locked;;) {
    Nanoseconds first = 0;
    for (Timer& timer : timers) {
      const Nanoseconds left = timer.kind == Timer::Kind::none ? 0 : catch_up(timer);
      if (left == 0) timer = {};
      if (left != 0 && (first == 0 || left < first)) first = left;
    }
    const timespec end = to_timespec(real_now(CLOCK_REALTIME) + offset() + first);
    if (first == 0) pthread_cond_wait(&changed, &timers_mutex);
    if (first != 0) pthread_cond_timedwait(&changed, &timers_mutex, &end);
  }
}

/// A child has neither the thread nor, but for files that its parent follows, the timers.
__attribute__((constructor)) void forget_timers_after_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    timers_mutex = PTHREAD_MUTEX_INITIALIZER;
    changed = PTHREAD_COND_INITIALIZER;
    timers = {};
    has_thread = false;
  });
}

Timer* find(const Timer& wanted) {
  auto* found = std::ranges::find_if(timers, [&](const Timer& each) { return each.is(wanted); });
  return found == timers.end() ? nullptr : found;
}

/// `call` sets that timer, and gives -1 if it fails.
template <class Call>
int set(Timer timer, Call call) {
  if (!is_shared()) return call();
  const Locked locked;
  Timer* entry = find(timer);
  // The call tells how much time was left.
  if (entry != nullptr) catch_up(*entry);
  timer.offset = offset();
  const int result = call();
  const shim::KeptErrno kept;
  if (result < 0 || to_nanoseconds(setting_of(timer).it_value) == 0) return result;
  if (entry == nullptr) entry = find({});
  pthread_t thread{};
  has_thread = has_thread || pthread_create(&thread, nullptr, follow_timers, nullptr) == 0;
  if (entry == nullptr || !has_thread) stop_jumps();
  if (entry != nullptr) *entry = timer;
  pthread_cond_signal(&changed);
  return result;
}

/// The kernel takes a moment to be one of its own clock.
const itimerspec* by_real_clock(const itimerspec* wanted, bool is_moment, itimerspec& room) {
  if (!is_moment || shim::is_null(wanted) || !is_valid(&wanted->it_value) ||
      to_nanoseconds(wanted->it_value) == 0)
    return wanted;
  room = {wanted->it_interval,
          to_timespec(std::max<Nanoseconds>(to_nanoseconds(wanted->it_value) - offset(), 1))};
  return &room;
}

/// Those that count processor time. Few programs have even one.
constinit std::array<std::atomic<timer_t>, 16> work_timers{};
constinit std::atomic<unsigned> work_timer_count;

bool counts_work(timer_t id) {
  const std::size_t count = std::min<std::size_t>(work_timer_count, work_timers.size());
  return std::any_of(work_timers.begin(), work_timers.begin() + count,
                     [&](const auto& each) { return each == id; });
}

}  // namespace

IBTWIN_EXPORT int timerfd_settime(int fd, int flags, const itimerspec* wanted,
                                  itimerspec* old) noexcept {
  return set({.kind = Timer::Kind::file, .fd = fd}, [&] {
    itimerspec room{};
    const itimerspec* real = by_real_clock(wanted, (flags & TFD_TIMER_ABSTIME) != 0, room);
    return IBTWIN_NEXT(timerfd_settime)(fd, flags, real, old);
  });
}

IBTWIN_EXPORT int timer_create(clockid_t clock, sigevent* event, timer_t* id) noexcept {
  const int result = IBTWIN_NEXT(timer_create)(clock, event, id);
  if (result == 0 && !follows_shared_clock(clock))
    work_timers[work_timer_count++ % work_timers.size()] = *id;
  return result;
}

IBTWIN_EXPORT int timer_settime(timer_t id, int flags, const itimerspec* wanted,
                                itimerspec* old) noexcept {
  if (counts_work(id)) return IBTWIN_NEXT(timer_settime)(id, flags, wanted, old);
  return set({.kind = Timer::Kind::posix, .id = id}, [&] {
    itimerspec room{};
    const itimerspec* real = by_real_clock(wanted, (flags & TIMER_ABSTIME) != 0, room);
    return IBTWIN_NEXT(timer_settime)(id, flags, real, old);
  });
}

IBTWIN_EXPORT int timer_delete(timer_t id) noexcept {
  const Locked locked;
  if (Timer* entry = find({.kind = Timer::Kind::posix, .id = id})) *entry = {};
  return IBTWIN_NEXT(timer_delete)(id);
}

IBTWIN_EXPORT int setitimer(int which, const itimerval* wanted, itimerval* old) noexcept {
  const auto call = [&] { return IBTWIN_NEXT(setitimer)(which, wanted, old); };
  return which == ITIMER_REAL ? set({.kind = Timer::Kind::alarm}, call) : call();
}

IBTWIN_EXPORT unsigned alarm(unsigned seconds) noexcept {
  unsigned left = 0;
  set({.kind = Timer::Kind::alarm}, [&] {
    left = IBTWIN_NEXT(alarm)(seconds);
    return 0;
  });
  return left;
}
