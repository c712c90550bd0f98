// Whether other processes have anything to do, as /proc shows it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace ibtwin::os {

struct SleepingThread {
  /// How often it has left a processor. It grows whenever the thread has run.
  std::uint64_t switches = 0;
  /// By a signal or a debugger.
  bool is_stopped = false;

  bool operator==(const SleepingThread&) const = default;
};

using SleepingThreads = std::map<pid_t, SleepingThread>;

/// The threads of these processes and of all their descendants, by id. Empty if one of them runs,
/// could run or waits for a disk. One look proves little, since a thread may wake another and fall
/// asleep while the list is read. Two equal looks prove that none has run between them.
std::optional<SleepingThreads> sleeping_threads(std::vector<pid_t> processes);

/// The children of this process.
std::vector<pid_t> own_children();

}  // namespace ibtwin::os
