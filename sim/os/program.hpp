// A program to start, with its arguments and environment.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "sim/error.hpp"

namespace ibtwin::os {

using Environment = std::map<std::string, std::string>;

/// That of this process.
Environment own_environment();

/// The program could not be started. The status is a shell's: 127 if it is absent, else 126.
class CannotStart : public Error {
 public:
  CannotStart(const std::string& program, int error);
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

class Program {
 public:
  /// Looks for it on the environment's PATH. Throws CannotStart.
  Program(std::vector<std::string> arguments, Environment environment)
      : arguments_(std::move(arguments)),
        environment_(std::move(environment)),
        program_(find_program()) {}

  [[nodiscard]] const std::string& name() const { return arguments_[0]; }
  /// The file that the name stands for.
  [[nodiscard]] const std::string& program() const { return program_; }

  /// execve's arguments, made beforehand because a forked child must not allocate.
  class Prepared {
   public:
    explicit Prepared(const Program& command);
    /// Returns only on failure, with the errno.
    [[nodiscard]] int execute() const;

   private:
    const std::string& program_;
    std::vector<std::string> variables_;
    std::vector<char*> arguments_;
    std::vector<char*> environment_;
  };

 private:
  [[nodiscard]] std::string find_program();

  std::vector<std::string> arguments_;
  Environment environment_;
  std::string program_;
};

}  // namespace ibtwin::os
