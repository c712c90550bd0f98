// `ibtwin ctl`: passes words to a running fabric, from the command line, a prompt or a script.
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "sim/cli/subcommands.hpp"
#include "sim/control/ibsim/console.hpp"
#include "sim/transport/remote.hpp"

namespace ibtwin::cli {
namespace {

using Json = nlohmann::ordered_json;
using control::Words;

/// On a terminal, one line that says how far a job has come. It is gone when this is.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { std::cerr << (percent_ < 0 ? "" : "\r\033[K"); }

  void show(const std::string& command, double progress) {
    const auto percent = static_cast<int>(100 * progress);
    if (isatty(STDERR_FILENO) != 0 && std::exchange(percent_, percent) != percent)
      std::cerr << '\r' + command + ": " + std::to_string(percent) + '%';
  }

 private:
  int percent_ = -1;
};

/// Asks again and again, until the command succeeds or its patience ends.
Json final_response(const Ctl& options, const Words& words) {
  std::error_code ignored;
  Json request{{"words", words}, {"directory", std::filesystem::current_path(ignored)}};
  const auto start = std::chrono::steady_clock::now();
  ProgressLine line;
  while (true) {
    Json response = Json::parse(transport::ask_control(
        options.socket, request.dump(-1, ' ', false, Json::error_handler_t::replace)));
    if (response.contains("error")) throw Error(response["error"].get<std::string>());
    const std::chrono::duration<double> patience(response["patience"].get<double>());
    if (response["ok"] || std::chrono::steady_clock::now() - start >= patience) return response;
    if (response.contains("again_with")) {
      request["words"][words.size()] = response["again_with"];
      line.show(words[0], response["progress"]);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

/// Gives whether the command succeeded.
bool ask(const Ctl& options, const Words& words) {
  const Json response = final_response(options, words);
  std::cout << (options.json ? response["result"].dump() + '\n'
                             : response["text"].get<std::string>())
            << std::flush;
  return response["ok"];
}

/// A script ends at its first failure. At a terminal the user may try again.
int converse(const Ctl& options, control::Script& script) {
  using Outcome = control::Script::Outcome;
  const bool is_terminal = isatty(STDIN_FILENO) != 0;
  transport::check_host(options.socket, "");
  std::string line;
  for (unsigned number = 1;
       (std::cerr << (is_terminal ? "ibtwin> " : "")) && std::getline(std::cin, line); ++number) {
    try {
      const Outcome outcome = script.run_line(line);
      if (outcome == Outcome::quit) break;
      if (outcome == Outcome::failed && !is_terminal) return failure_status;
    } catch (const Error& error) {
      if (!is_terminal) throw Error("line " + std::to_string(number) + ": " + error.what());
      std::cerr << error.what() << '\n';
    }
  }
  return 0;
}

}  // namespace

int perform(const Ctl& options) {
  control::Script script([&](const Words& words) { return ask(options, words); },
                         [](auto span) { std::this_thread::sleep_for(span); });
  if (options.words.empty()) return converse(options, script);
  // No command has a blank in its name, so one such word is a whole line.
  const std::string& first = options.words[0];
  const bool is_line =
      options.words.size() == 1 && first.find(' ') != std::string::npos && !first.starts_with('!');
  const auto outcome = is_line ? script.run_line(first) : script.run(options.words);
  return outcome == control::Script::Outcome::failed ? failure_status : 0;
}

}  // namespace ibtwin::cli
