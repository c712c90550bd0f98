// A clock that the fabric shares with outside programs. It runs with the real one, and jumps to the
// next deadline when the fabric and all those programs are idle.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <mutex>
#include <thread>

#include "sim/fabric/clock.hpp"
#include "sim/os/threads.hpp"

namespace ibtwin::protocol {
struct SharedTime;
}

namespace ibtwin::twin {

class Server;

class SharedClock {
 public:
  /// Makes the file. Throws Error.
  explicit SharedClock(std::filesystem::path file);
  SharedClock(const SharedClock&) = delete;
  SharedClock& operator=(const SharedClock&) = delete;
  ~SharedClock();

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

  /// From `start` to `stop`, a thread of its own makes every jump that `allow` has allowed.
  void start(Server& server, fabric::Clock& clock);
  void stop();
  void allow(fabric::Time until);
  /// Allows any jump for as long as a program other than a managed SM shares the clock.
  void allow_for_programs(bool is_allowed);

  enum class Outcome : std::uint8_t { busy, jumped, idle_at_limit };
  /// One attempt, for a caller who drives the clock in place of that thread. `limit` is asked on
  /// the fabric's thread, once all is known to be idle.
  Outcome try_jump(const std::function<fabric::Time()>& limit);
  /// Between attempts. The longer programs have been busy, the less often they are looked at.
  void pause() const;

 private:
  void jump_while_allowed();
  [[nodiscard]] std::vector<pid_t> programs() const;
  std::optional<os::SleepingThreads> look();
  /// A thread that waits by this clock wakes now and then to look at it. This makes two looks at
  /// such a thread equal for as long as its wait lasts.
  void overlook_waits(os::SleepingThreads& threads) const;
  [[nodiscard]] fabric::Time programs_time() const;
  void wake_those_due(const os::SleepingThreads& threads) const;
  [[nodiscard]] fabric::Time until_first_wait_ends(const os::SleepingThreads& threads) const;

  std::filesystem::path file_;
  protocol::SharedTime* time_ = nullptr;
  Server* server_ = nullptr;
  fabric::Clock* clock_ = nullptr;
  os::ThreadWatch watch_;
  std::chrono::steady_clock::time_point last_idle_ = std::chrono::steady_clock::now();
  std::optional<os::SleepingThreads> last_look_;
  std::uint64_t last_turns_ = 0;

  /// Guards the four that follow.
  std::mutex mutex_;
  fabric::Time limit_{};
  bool follows_programs_ = false;
  bool has_work_ = false;
  bool is_stopping_ = false;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace ibtwin::twin
