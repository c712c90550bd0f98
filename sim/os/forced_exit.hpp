// Ending the process while some of its threads are stuck, so that no destructor can run.
#pragma once

#include <functional>
#include <list>

namespace ibtwin::os {

/// What has to be removed even then. It runs on another thread, at any moment while this exists.
class ExitCleanup {
 public:
  explicit ExitCleanup(std::function<void()> cleanup);
  ExitCleanup(const ExitCleanup&) = delete;
  ExitCleanup& operator=(const ExitCleanup&) = delete;
  ~ExitCleanup();

 private:
  std::list<std::function<void()>>::iterator place_;
};

/// Runs the cleanups, the newest first, and exits.
[[noreturn]] void force_exit(int status);

}  // namespace ibtwin::os
