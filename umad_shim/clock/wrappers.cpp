// libc's calls that tell the time or wait for a while, by the shared clock.
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "clock/waiting.hpp"

extern "C" [[noreturn]] void __chk_fail();

#define IBTWIN_NEXT_CONDITION(name)                                            \
  ([] {                                                                        \
    static constinit std::atomic<void*> next_;                                 \
    return reinterpret_cast<decltype(&::name)>(look_up_current(next_, #name)); \
  }())

using namespace shim::shared_clock;

namespace {

constexpr Nanoseconds millisecond = 1'000'000;

/// On x86-64, dlsym may give the condition variables of before glibc 2.3.2. dlvsym alone would pass
/// over ThreadSanitizer's.
void* look_up_current(std::atomic<void*>& found, const char* name) {
  if (found == nullptr && dlsym(RTLD_NEXT, name) == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
    found = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
  return shim::look_up(found, name);
}

using Wakeup = Wait::Wakeup;

Wakeup wakeup_under(const sigset_t* mask) {
  return mask == nullptr ? Wakeup::by_signal : Wakeup::none;
}

int to_error(int result) { return result == 0 ? 0 : errno; }
int from_error(int error) { return error == 0 ? 0 : shim::fail(error); }

/// For a call that takes a real moment of `clock`, and gives an error number.
template <class Call>
int wait_until(clockid_t clock, const timespec* moment, Call call) {
  if (!follows_shared_clock(clock) || !is_valid(moment)) return call(moment);
  const shim::KeptErrno kept;
  const int result =
      wait_for(until(clock, *moment), Wakeup::by_signal, ETIMEDOUT, [&](const Wait& wait) {
        const int error = call(wait.end_of_slice(clock));
        return error == EINTR ? shim::fail(error) : error;
      });
  return result < 0 ? EINTR : result;
}

/// For one that takes a span, and gives 0 when that is over.
template <class Call>
int wait_span(const timespec* span, Wakeup wakeup, Call call) {
  if (!is_shared() || !is_valid(span) || to_nanoseconds(*span) == 0) return call(span);
  return wait_for(to_nanoseconds(*span), wakeup, 0, [&](const Wait& wait) {
    const timespec part = to_timespec(wait.slice());
    return call(&part);
  });
}

template <class Call>
int wait_milliseconds(int span, Wakeup wakeup, Call call) {
  if (!is_shared() || span <= 0) return call(span);
  return wait_for(span * millisecond, wakeup, 0, [&](const Wait& wait) {
    return call(static_cast<int>((wait.slice() + millisecond - 1) / millisecond));
  });
}

/// A signal that comes between two slices would be lost, so `note_signal` tells of it.
template <class Call>
int wait_for_condition(const void* condition, clockid_t clock, const timespec* moment, Call call) {
  if (!follows_shared_clock(clock) || !is_valid(moment)) return call(moment);
  for (const Wait wait(until(clock, *moment), Wakeup::by_signal, condition);;) {
    const int result = call(wait.end_of_slice(clock));
    if (result != ETIMEDOUT || wait.left() == 0) return result;
    if (wait.is_signalled()) return 0;
  }
}

/// No call tells which clock a condition variable has, but the two are decades apart.
clockid_t clock_of(const timespec* moment) {
  const bool is_date = !is_valid(moment) || to_nanoseconds(*moment) > real_now(CLOCK_REALTIME) / 2;
  return is_date ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

/// A timeout empties the sets, so each slice starts from a copy.
template <class Call>
int select_in_slices(std::array<fd_set*, 3> sets, int count, const timespec* span, Wakeup wakeup,
                     Call call) {
  constexpr int bits_a_word = 8 * sizeof(long);
  if (count < 0 || count > FD_SETSIZE) return call(span);
  const std::size_t words = (count + bits_a_word - 1) / bits_a_word;
  std::array<fd_set, 3> asked;
  for (std::size_t index = 0; index < sets.size(); ++index) {
    if (sets[index] != nullptr) std::copy_n(sets[index]->fds_bits, words, asked[index].fds_bits);
  }
  return wait_span(span, wakeup, [&](const timespec* part) {
    for (std::size_t index = 0; index < sets.size(); ++index) {
      if (sets[index] != nullptr) std::copy_n(asked[index].fds_bits, words, sets[index]->fds_bits);
    }
    return call(part);
  });
}

}  // namespace

IBTWIN_EXPORT int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const int result = IBTWIN_NEXT(clock_gettime)(clock, time);
  if (result == 0 && follows_shared_clock(clock))
    *time = to_timespec(to_nanoseconds(*time) + offset());
  return result;
}

#if __GLIBC_PREREQ(2, 31)
using TimeZone = void;
#else
using TimeZone = struct timezone;
#endif

IBTWIN_EXPORT int gettimeofday(timeval* time, TimeZone* zone) noexcept {
  const int result = IBTWIN_NEXT(gettimeofday)(time, zone);
  if (result != 0 || shim::is_null(time)) return result;
  const Nanoseconds now = real_now(CLOCK_REALTIME) + offset();
  *time = {now / second, now % second / 1000};
  return 0;
}

IBTWIN_EXPORT time_t time(time_t* copy) noexcept {
  const time_t now = (real_now(CLOCK_REALTIME) + offset()) / second;
  if (copy != nullptr) *copy = now;
  return now;
}

IBTWIN_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time,
                                  timespec* rest) {
  if (!follows_shared_clock(clock) || !is_valid(time))
    return IBTWIN_NEXT(clock_nanosleep)(clock, flags, time, rest);
  const bool is_moment = (flags & TIMER_ABSTIME) != 0;
  const Wait wait(is_moment ? until(clock, *time) : to_nanoseconds(*time));
  // A signal whose handler ran between two slices would not end the sleep. So signals are blocked
  // but for the slices themselves.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  int error = 0;
  const shim::KeptErrno kept;
  do {
    const timespec part = to_timespec(wait.slice());
    error = to_error(IBTWIN_NEXT(ppoll)(nullptr, 0, &part, &before));
    if (error == EINTR && Wait::was_woken()) error = 0;
  } while (error == 0 && wait.left() > 0);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0 && !is_moment && rest != nullptr) *rest = to_timespec(wait.left());
  return error;
}

IBTWIN_EXPORT int nanosleep(const timespec* span, timespec* rest) {
  return from_error(clock_nanosleep(CLOCK_MONOTONIC, 0, span, rest));
}

IBTWIN_EXPORT int usleep(useconds_t span) {
  const timespec time = to_timespec(Nanoseconds{span} * 1000);
  return nanosleep(&time, nullptr);
}

IBTWIN_EXPORT unsigned sleep(unsigned seconds) {
  timespec time{seconds, 0};
  return nanosleep(&time, &time) == 0 ? 0 : time.tv_sec;
}

IBTWIN_EXPORT int poll(pollfd* files, nfds_t count, int timeout) {
  return wait_milliseconds(timeout, Wakeup::by_signal,
                           [&](int part) { return IBTWIN_NEXT(poll)(files, count, part); });
}

IBTWIN_EXPORT int __poll_chk(pollfd* files, nfds_t count, int timeout, size_t room) {
  if (room / sizeof *files < count) __chk_fail();
  return poll(files, count, timeout);
}

IBTWIN_EXPORT int ppoll(pollfd* files, nfds_t count, const timespec* timeout,
                        const sigset_t* mask) {
  return wait_span(timeout, wakeup_under(mask), [&](const timespec* part) {
    return IBTWIN_NEXT(ppoll)(files, count, part, mask);
  });
}

IBTWIN_EXPORT int __ppoll_chk(pollfd* files, nfds_t count, const timespec* timeout,
                              const sigset_t* mask, size_t room) {
  if (room / sizeof *files < count) __chk_fail();
  return ppoll(files, count, timeout, mask);
}

IBTWIN_EXPORT int pselect(int count, fd_set* readers, fd_set* writers, fd_set* others,
                          const timespec* timeout, const sigset_t* mask) {
  return select_in_slices(
      {readers, writers, others}, count, timeout, wakeup_under(mask), [&](const timespec* part) {
        return IBTWIN_NEXT(pselect)(count, readers, writers, others, part, mask);
      });
}

IBTWIN_EXPORT int select(int count, fd_set* readers, fd_set* writers, fd_set* others,
                         timeval* timeout) {
  if (timeout == nullptr || timeout->tv_sec < 0 || timeout->tv_usec < 0 || !is_shared())
    return IBTWIN_NEXT(select)(count, readers, writers, others, timeout);
  const Nanoseconds whole = to_nanoseconds({timeout->tv_sec, 0}) + timeout->tv_usec * 1000;
  const Nanoseconds end = real_now(CLOCK_MONOTONIC) + offset() + whole;
  const timespec span = to_timespec(whole);
  const int result = pselect(count, readers, writers, others, &span, nullptr);
  // Linux leaves there the time that was not used.
  const Nanoseconds left = std::max<Nanoseconds>(end - real_now(CLOCK_MONOTONIC) - offset(), 0);
  *timeout = {left / second, left % second / 1000};
  return result;
}

IBTWIN_EXPORT int epoll_pwait(int epoll, epoll_event* events, int count, int timeout,
                              const sigset_t* mask) {
  return wait_milliseconds(timeout, wakeup_under(mask), [&](int part) {
    return IBTWIN_NEXT(epoll_pwait)(epoll, events, count, part, mask);
  });
}

IBTWIN_EXPORT int epoll_wait(int epoll, epoll_event* events, int count, int timeout) {
  return epoll_pwait(epoll, events, count, timeout, nullptr);
}

IBTWIN_EXPORT int sigtimedwait(const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  const int signal = wait_span(timeout, Wakeup::none, [&](const timespec* part) {
    const int result = IBTWIN_NEXT(sigtimedwait)(set, info, part);
    return result < 0 && errno == EAGAIN ? 0 : result;
  });
  return signal == 0 ? shim::fail(EAGAIN) : signal;
}

IBTWIN_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                         const timespec* moment) {
  return wait_for_condition(condition, clock_of(moment), moment, [&](const timespec* end) {
    return IBTWIN_NEXT_CONDITION(pthread_cond_timedwait)(condition, mutex, end);
  });
}

IBTWIN_EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                         clockid_t clock, const timespec* moment) {
  return wait_for_condition(condition, clock, moment, [&](const timespec* end) {
    return IBTWIN_NEXT(pthread_cond_clockwait)(condition, mutex, clock, end);
  });
}

IBTWIN_EXPORT int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  note_signal(condition);
  return IBTWIN_NEXT_CONDITION(pthread_cond_signal)(condition);
}

IBTWIN_EXPORT int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  note_signal(condition);
  return IBTWIN_NEXT_CONDITION(pthread_cond_broadcast)(condition);
}

IBTWIN_EXPORT int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* moment) noexcept {
  return wait_until(CLOCK_REALTIME, moment, [&](const timespec* end) {
    return IBTWIN_NEXT(pthread_mutex_timedlock)(mutex, end);
  });
}

IBTWIN_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* moment) {
  return from_error(wait_until(CLOCK_REALTIME, moment, [&](const timespec* end) {
    return to_error(IBTWIN_NEXT(sem_timedwait)(semaphore, end));
  }));
}

IBTWIN_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* moment) {
  return from_error(wait_until(clock, moment, [&](const timespec* end) {
    return to_error(IBTWIN_NEXT(sem_clockwait)(semaphore, clock, end));
  }));
}
