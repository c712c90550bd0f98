// A program to start on a simulated host.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/error.hpp"

namespace ibtwin::os {

/// All that the shim needs.
struct ClientEnvironment {
  std::filesystem::path shim;
  std::string socket;
  std::string host;
};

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
  /// Its environment is this process's with the seat added, and with the sbin folders on its PATH,
  /// since Debian keeps the InfiniBand tools there. Throws CannotStart.
  Program(std::vector<std::string> arguments, const ClientEnvironment& client);

  void set(const std::string& variable, std::string value) {
    environment_[variable] = std::move(value);
  }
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
  void append(const std::string& variable, const std::string& entry);
  void preload(const std::filesystem::path& shim);
  [[nodiscard]] std::string find_program();

  std::vector<std::string> arguments_;
  std::map<std::string, std::string> environment_;
  std::string program_;
};

}  // namespace ibtwin::os
