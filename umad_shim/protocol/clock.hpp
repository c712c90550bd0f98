// What the simulator shares with the preload library for the shared clock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace ibtwin::protocol {

/// Names the file that holds a SharedTime.
inline constexpr const char* clock_variable = "IBTWIN_CLOCK_FILE";

/// The shared clock is the machine's plus an offset, which only the simulator raises.
struct SharedTime {
  /// One thread's wait with a timeout.
  struct Wait {
    /// 0 while the entry is free.
    std::atomic<std::int32_t> thread;
    /// Differs from that of the entry's last wait.
    std::atomic<std::uint32_t> number;
    /// In nanoseconds of the shared CLOCK_MONOTONIC. 0 keeps the clock from jumping.
    std::atomic<std::int64_t> deadline;
  };

  std::atomic<std::int64_t> offset_ns;
  /// Raised when a wait or a process has found no entry. The clock then jumps no more.
  std::atomic<bool> is_full;
  std::array<Wait, 512> waits;
  /// The processes that share the clock, but for managed SMs. 0 for a free entry.
  std::array<std::atomic<std::int32_t>, 512> processes;
};

}  // namespace ibtwin::protocol
