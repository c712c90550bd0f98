// What the simulator shares with the preload library for the shared clock.
#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>

namespace ibtwin::protocol {

/// Names the file that holds a SharedTime.
inline constexpr const char* clock_variable = "IBTWIN_CLOCK_FILE";

/// A wait is made of real ones of at most this many nanoseconds, between which it looks at the
/// clock.
inline constexpr std::int64_t longest_slice = 100'000'000;
/// The simulator sends it to a thread whose wait a jump has made shorter than that. Without a
/// handler it does nothing.
inline constexpr int wakeup_signal = SIGURG;

/// The shared clock is the machine's plus an offset, which only the simulator raises.
struct SharedTime {
  /// One thread's wait with a timeout.
  struct Wait {
    /// 0 while the entry is free. The simulator negates it while it sends the signal, and the wait
    /// does not end meanwhile.
    std::atomic<std::int32_t> thread;
    /// Differs from that of the entry's last wait.
    std::atomic<std::uint32_t> number;
    /// In nanoseconds of the shared CLOCK_MONOTONIC. 0 keeps the clock from jumping.
    std::atomic<std::int64_t> deadline;
    /// Otherwise its slices are short.
    std::atomic<bool> takes_signal;
  };

  std::atomic<std::int64_t> offset_ns;
  /// Raised when a wait or a process has found no entry. The clock then jumps no more.
  std::atomic<bool> is_full;
  std::array<Wait, 512> waits;
  /// The processes that share the clock, but for managed SMs. 0 for a free entry.
  std::array<std::atomic<std::int32_t>, 512> processes;
};

}  // namespace ibtwin::protocol
