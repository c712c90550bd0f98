// Lines of commands, as typed at a prompt, read from a file, or written after `do` in a net file.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace ibtwin::control {

using Words = std::vector<std::string>;

/// Quotes keep blanks in a word, and # starts a comment. Throws Error.
Words split_words(std::string_view line);

/// Carries out `!FILE`, `Wait SECONDS` and `Quit` itself, and passes all else on.
class Script {
 public:
  enum class Outcome : std::uint8_t { done, failed, quit };
  /// Gives whether the command succeeded.
  using Perform = std::function<bool(const Words&)>;
  using Pause = std::function<void(std::chrono::duration<double>)>;

  Script(Perform perform, Pause pause) : perform_(std::move(perform)), pause_(std::move(pause)) {}

  /// An Error from within a file gets "FILE:LINE: " before its text.
  Outcome run(const Words& words);
  Outcome run_line(std::string_view line) { return run(split_words(line)); }

 private:
  Outcome run_file(const std::string& name);
  Outcome run_lines(const std::string& name);

  Perform perform_;
  Pause pause_;
  /// The files that are being run, the outermost first.
  std::vector<std::string> files_;
  std::size_t lines_read_ = 0;
};

}  // namespace ibtwin::control
