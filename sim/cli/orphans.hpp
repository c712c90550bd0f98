// The processes that a command leaves behind, daemons included.
#pragma once

#include <sys/types.h>

#include <set>

#include "sim/cli/signals.hpp"
#include "sim/os/forced_exit.hpp"

namespace ibtwin::cli {

/// Makes this process their parent. The children that it has at that moment are none of them.
class Orphans {
 public:
  Orphans();

  void spare(pid_t child) { spared_.insert(child); }
  /// Collects those that have ended.
  void reap() const;
  /// SIGTERM, and SIGKILL for any that are still there a little later.
  void end_all(const Signals& signals) const;

 private:
  [[nodiscard]] std::set<pid_t> living() const;

  std::set<pid_t> spared_;
  os::ExitCleanup cleanup_;
};

}  // namespace ibtwin::cli
