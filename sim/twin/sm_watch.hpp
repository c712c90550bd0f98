// Whether the program that is a port's SM has anything left to do.
#pragma once

#include <chrono>

#include "sim/host/mad/sm_probe.hpp"

namespace ibtwin::twin {

class SmWatch {
 public:
  explicit SmWatch(host::MadPort& port) : probe(port) {}

  /// Takes a look at that process and its children. True once several looks in a row have found
  /// them asleep, with no SMP sent in between or unanswered, and the probe's state is current.
  bool is_idle(int pid);
  /// Earlier looks count no more.
  void expect_work() { quiet_looks_ = 0; }

  host::SmProbe probe;

 private:
  unsigned quiet_looks_ = 0;
  std::uint64_t smps_ = 0;
  std::chrono::steady_clock::time_point last_look_;
};

}  // namespace ibtwin::twin
