// Whether other processes have anything to do, as /proc shows it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/os/descriptor.hpp"

namespace ibtwin::os {

struct SleepingThread {
  /// How often it has left a processor. It grows whenever the thread has run.
  std::uint64_t switches = 0;
  /// By a signal or a debugger.
  bool is_stopped = false;

  bool operator==(const SleepingThread&) const = default;
};

using SleepingThreads = std::map<pid_t, SleepingThread>;

/// Looks again and again at the same processes. It keeps their files in /proc open, since opening
/// costs several times as much as reading.
class ThreadWatch {
 public:
  /// The threads of these processes and of all their descendants, by id. Empty if one of them runs,
  /// could run or waits for a disk. One look proves little, since a thread may wake another and
  /// fall asleep while the list is read. Two equal looks prove that none has run between them.
  std::optional<SleepingThreads> look(std::vector<pid_t> processes);
  /// Whether the thread that spoiled the last look still runs. It costs much less than a look.
  bool is_still_running();
  /// The children of this process.
  std::vector<pid_t> own_children();

 private:
  struct Thread {
    Descriptor status;
    Descriptor children;
  };

  std::string_view read(pid_t thread, Descriptor Thread::*file);
  std::optional<SleepingThread> look_at(pid_t thread);
  void add_children(pid_t thread, std::vector<pid_t>& processes);

  std::map<pid_t, Thread> threads_;
  pid_t last_running_ = 0;
  std::string buffer_;
};

/// One look of a ThreadWatch.
inline std::optional<SleepingThreads> sleeping_threads(std::vector<pid_t> processes) {
  return ThreadWatch().look(std::move(processes));
}

}  // namespace ibtwin::os
