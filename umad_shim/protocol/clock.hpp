// What the simulator shares with the two optional preload libraries: the clock and the crash
// report.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace ibtwin::protocol {

/// Names the file that holds a SharedTime.
inline constexpr const char* clock_variable = "IBTWIN_CLOCK_FILE";
/// The line that a crashing program prints starts so, and goes on with the place.
inline constexpr const char* crash_report_start = "ibtwin: crashed in ";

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
  /// The processes whose parent does not share the clock. 0 for a free entry.
  std::array<std::atomic<std::int32_t>, 512> processes;
};

}  // namespace ibtwin::protocol
