// A child process, which does not outlive its object.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

#include "sim/os/program.hpp"

namespace ibtwin::os {

class Process {
 public:
  /// Shares this process's terminal, streams and working directory. Throws CannotStart.
  explicit Process(const Program& command) { start(command, nullptr); }

  struct Background {
    std::filesystem::path directory;
    /// The file that gets all that it prints.
    std::filesystem::path output;
  };
  /// It hears nothing from the terminal, and dies with the thread that starts it. Its destructor
  /// ends its whole process group.
  Process(const Program& command, const Background& place) : has_own_group_(true) {
    start(command, &place);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// In the background it reaches the whole group, and so a program behind a wrapper.
  void signal(int number) const;
  /// As a shell gives it, once the process has ended. Never waits.
  std::optional<int> status();

 private:
  void start(const Program& command, const Background* place);

  pid_t pid_ = -1;
  bool has_own_group_ = false;
  std::optional<int> status_;
};

/// Lets this process have as many descriptors as it may. Its children get the old limit back.
void raise_descriptor_limit();

}  // namespace ibtwin::os
