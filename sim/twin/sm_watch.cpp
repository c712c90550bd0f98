#include "sim/twin/sm_watch.hpp"

#include "sim/os/threads.hpp"

namespace ibtwin::twin {

bool SmWatch::is_idle(int pid) {
  // It may sleep because the simulator has yet to wake it, or yet to read what it has written. Each
  // can spoil one look, if the simulator gets a turn between two.
  constexpr unsigned looks_needed = 3;
  constexpr std::chrono::milliseconds least_gap{1};
  const bool has_sent = std::exchange(smps_, probe.smps()) != probe.smps();
  const auto now = std::chrono::steady_clock::now();
  if (has_sent || probe.has_requests() || !os::sleeping_threads({pid})) {
    quiet_looks_ = 0;
  } else if (now - last_look_ >= least_gap && quiet_looks_ < looks_needed) {
    ++quiet_looks_;
    last_look_ = now;
  }
  if (!probe.is_current()) probe.ask();
  return quiet_looks_ == looks_needed && probe.is_current();
}

}  // namespace ibtwin::twin
