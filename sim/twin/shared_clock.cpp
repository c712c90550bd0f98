#include "sim/twin/shared_clock.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "sim/os/descriptor.hpp"
#include "sim/twin/server.hpp"
#include "umad_shim/protocol/clock.hpp"

namespace ibtwin::twin {

using protocol::SharedTime;

SharedClock::SharedClock(std::filesystem::path file) : file_(std::move(file)) {
  const os::Descriptor opened(open(file_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!opened) os::fail_with_errno("cannot write " + file_.string());
  if (const int error = posix_fallocate(*opened, 0, sizeof(SharedTime)))
    os::fail_with_errno("cannot write " + file_.string(), error);
  void* memory = mmap(nullptr, sizeof(SharedTime), PROT_READ | PROT_WRITE, MAP_SHARED, *opened, 0);
  if (memory == MAP_FAILED) os::fail_with_errno("cannot map " + file_.string());
  time_ = static_cast<SharedTime*>(memory);
}

SharedClock::~SharedClock() { munmap(time_, sizeof(SharedTime)); }

void SharedClock::start(Server& server, fabric::Clock& clock) {
  server_ = &server;
  clock_ = &clock;
  // Started from the fabric's thread, it inherits that thread's blocked signals.
  server.call([this] { thread_ = std::thread([this] { jump_while_allowed(); }); });
}

void SharedClock::stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void SharedClock::allow(fabric::Time until) {
  const std::scoped_lock lock(mutex_);
  limit_ = until;
  has_work_ = true;
  changed_.notify_one();
}

void SharedClock::allow_for_programs(bool is_allowed) {
  const std::scoped_lock lock(mutex_);
  follows_programs_ = is_allowed;
  changed_.notify_one();
}

void SharedClock::jump_while_allowed() {
  constexpr std::chrono::milliseconds pause_without_programs{10};
  const auto limit = [this] {
    const std::scoped_lock lock(mutex_);
    has_work_ = limit_ > clock_->now();
    return follows_programs_ && !programs().empty() ? fabric::Time::max() : limit_;
  };
  while (true) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return has_work_ || follows_programs_ || is_stopping_; });
      if (is_stopping_) return;
      if (!has_work_ && programs().empty()) {
        changed_.wait_for(lock, pause_without_programs);
        continue;
      }
    }
    try {
      if (try_jump(limit) != Outcome::jumped) pause();
    } catch (const Error&) {
      return;  // The fabric has stopped, and has said why.
    }
  }
}

void SharedClock::pause() const {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds busy = std::chrono::steady_clock::now() - last_idle_;
  std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(busy / 4, 150us, 4ms));
}

std::vector<pid_t> SharedClock::programs() const {
  std::vector<pid_t> processes;
  for (auto& entry : time_->processes) {
    pid_t pid = entry;
    if (pid <= 0) continue;
    if (kill(pid, 0) == 0 || errno != ESRCH) {
      processes.push_back(pid);
    } else {
      entry.compare_exchange_strong(pid, 0);
    }
  }
  return processes;
}

std::optional<os::SleepingThreads> SharedClock::look() {
  if (watch_.is_still_running()) return std::nullopt;
  // A child counts before it has got as far as loading the clock's library.
  std::vector<pid_t> processes = watch_.own_children();
  for (const pid_t program : programs()) processes.push_back(program);
  auto threads = watch_.look(std::move(processes));
  if (threads) overlook_waits(*threads);
  return threads;
}

void SharedClock::overlook_waits(os::SleepingThreads& threads) const {
  for (std::size_t index = 0; index < time_->waits.size(); ++index) {
    SharedTime::Wait& wait = time_->waits[index];
    pid_t thread = wait.thread;
    if (const auto found = threads.find(thread); found != threads.end()) {
      found->second.switches = ~(index << 32U | wait.number);
    } else if (thread > 0 && kill(thread, 0) < 0 && errno == ESRCH) {
      wait.thread.compare_exchange_strong(thread, 0);  // It was killed or cancelled as it waited.
    }
  }
}

fabric::Time SharedClock::programs_time() const {
  timespec real{};
  clock_gettime(CLOCK_MONOTONIC, &real);
  return std::chrono::seconds(real.tv_sec) + fabric::Time(real.tv_nsec + time_->offset_ns);
}

void SharedClock::wake_those_due(const os::SleepingThreads& threads) const {
  const std::int64_t soon = programs_time().count() + protocol::longest_slice;
  for (SharedTime::Wait& wait : time_->waits) {
    pid_t thread = wait.thread;
    if (!threads.contains(thread) || !wait.thread.compare_exchange_strong(thread, -thread))
      continue;
    if (wait.takes_signal && wait.deadline < soon)
      syscall(SYS_tkill, thread, protocol::wakeup_signal);
    wait.thread = thread;
  }
}

fabric::Time SharedClock::until_first_wait_ends(const os::SleepingThreads& threads) const {
  const fabric::Time now = programs_time();
  fabric::Time span = fabric::Time::max();
  for (const SharedTime::Wait& wait : time_->waits) {
    const auto found = threads.find(wait.thread);
    if (found != threads.end() && !found->second.is_stopped)
      span = std::min(span, std::max(fabric::Time(wait.deadline), now) - now);
  }
  return time_->is_full ? fabric::Time::zero() : span;
}

// A program may be asleep because it waits for the simulator. So the simulator gets a turn between
// the two looks, and must have found nothing to do in it or since.
SharedClock::Outcome SharedClock::try_jump(const std::function<fabric::Time()>& limit) {
  const auto threads = look();
  const bool has_slept = threads && threads == last_look_;
  last_look_ = threads;
  if (!threads) return Outcome::busy;
  if (!has_slept) {
    server_->call([&] { last_turns_ = server_->turns(); });
    if (look() != threads) return Outcome::busy;
  }
  Outcome outcome = Outcome::busy;
  server_->call([&] {
    if (server_->turns() != last_turns_) return last_look_.reset();
    const fabric::Time now = clock_->now();
    const fabric::Time last = limit();
    const fabric::Time span = std::min(until_first_wait_ends(*threads),
                                       clock_->next_deadline().value_or(fabric::Time::max()) - now);
    if (span <= fabric::Time::zero()) return;
    outcome = last <= now ? Outcome::idle_at_limit : Outcome::jumped;
    // Without any deadline there is nothing to jump to.
    constexpr std::chrono::years endless{1};
    const fabric::Time jump = std::min(span, last - now);
    if (jump > endless) outcome = Outcome::busy;
    if (outcome != Outcome::jumped) return;
    time_->offset_ns += jump.count();
    server_->skip(jump);
    wake_those_due(*threads);
  });
  if (outcome != Outcome::busy) last_idle_ = std::chrono::steady_clock::now();
  return outcome;
}

}  // namespace ibtwin::twin
