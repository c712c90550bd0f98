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
  /// Works and prints in `directory`, hears nothing from the terminal, and dies with the thread
  /// that starts it.
  Process(const Program& command, const std::filesystem::path& directory) {
    start(command, directory.c_str());
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// The file in its directory that gets what a background process prints.
  static constexpr const char* output_file = "output";

  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;
  /// As a shell gives it, once the process has ended. Never waits.
  std::optional<int> status();

 private:
  void start(const Program& command, const char* directory);

  pid_t pid_ = -1;
  std::optional<int> status_;
};

/// Lets this process have as many descriptors as it may. Its children get the old limit back.
void raise_descriptor_limit();

}  // namespace ibtwin::os
