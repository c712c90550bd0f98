// `ibtwin ctl`: passes words to a running fabric, from the command line, a prompt or a script.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <thread>

#include "sim/arguments/words.hpp"
#include "sim/cli/subcommands.hpp"
#include "sim/control/command.hpp"
#include "sim/control/ibsim/console.hpp"
#include "sim/os/input_file.hpp"
#include "sim/os/output_file.hpp"
#include "sim/transport/frames.hpp"
#include "sim/transport/remote.hpp"
#include "umad_shim/protocol/clock.hpp"

namespace ibtwin::cli {
namespace {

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

/// How long the whole command may take, if it has a timeout of its own.
std::optional<std::chrono::duration<double>> time_limit(const Words& words) {
  try {
    const Signature signature = control::find_command(words[0]).signature();
    const Arguments arguments(signature, parse_words(signature, words));
    if (!arguments.takes("timeout")) return std::nullopt;
    const double timeout = arguments.seconds("timeout", 0, 1e9);
    if (timeout == 0 && !arguments.has("timeout")) return std::nullopt;
    // The last answer may take a moment longer.
    return std::chrono::duration<double>(std::max(timeout, 1.0) + 1);
  } catch (const Error&) {
    // It is one of ibsim's commands, or the server will say what is wrong with it.
    return std::nullopt;
  }
}

/// Lets a shared clock jump for this long. False if the fabric has none.
bool allow_jump(const Ctl& options, double seconds) {
  const Json request{{"command", "allow-jump"}, {"arguments", {{"seconds", seconds}}}};
  return !Json::parse(transport::ask_control(options.socket, request.dump())).contains("error");
}

/// Asks again and again, until the command succeeds or its timeout ends.
Json final_response(const Ctl& options, const Words& words) {
  using std::chrono::milliseconds;
  std::error_code ignored;
  Json request{{"words", Json::array()},
               {"directory", escape_bytes(std::filesystem::current_path(ignored).string())}};
  for (const std::string& word : words) request["words"].push_back(escape_bytes(word));
  const auto limit = time_limit(words);
  const auto start = std::chrono::steady_clock::now();
  ProgressLine line;
  // A program of the fabric need not ask: the clock jumps while it sleeps.
  bool moves_clock = std::getenv(protocol::clock_variable) == nullptr;
  while (true) {
    const auto left =
        limit ? std::chrono::ceil<milliseconds>(*limit - (std::chrono::steady_clock::now() - start))
              : milliseconds(transport::longest_wait);
    Json response = Json::parse(
        transport::ask_control(options.socket, request.dump(), std::max(left, milliseconds(1))));
    if (response.contains("error")) throw Error(response["error"].get<std::string>());
    const std::chrono::duration<double> patience(response["patience"].get<double>());
    if (response["ok"] || std::chrono::steady_clock::now() - start >= patience) return response;
    if (response.contains("again_with")) {
      request["words"][words.size()] = response["again_with"];
      line.show(words[0], response["progress"]);
    }
    moves_clock = moves_clock && allow_jump(options, 2);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

std::string name_for_server(int fd) { return fmt::format("/proc/{}/fd/{}", getpid(), fd); }

/// To the server, a name such as /dev/stdout would mean a descriptor of its own. So it is told
/// where to find ours. A command that writes one whole file gets a memfd, whose contents are passed
/// on.
Json response_with_file(const Ctl& options, Words words) {
  const bool writes_whole = words[0] == "snapshot" || words[0] == "report";
  const bool records =
      words[0] == "capture-start" || words[0] == "capture-stop" || words[0] == "trace-start";
  if (!writes_whole && !records) return final_response(options, words);
  const auto file = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
    return os::descriptor_named(word).has_value();
  });
  if (file == words.end()) return final_response(options, words);
  os::check_output(*file);
  if (records) {
    *file = name_for_server(os::descriptor_named(*file).value());
    return final_response(options, words);
  }
  const os::Descriptor memfd = transport::memfd_with({});
  const std::string place = name_for_server(*memfd);
  const std::string name = std::exchange(*file, place);
  Json response = final_response(options, words);
  os::write_whole_file(name, os::read_whole_file(place, SIZE_MAX));
  response["result"]["file"] = name;
  // Nothing else may get into the file.
  if (os::descriptor_named(name) == STDOUT_FILENO) response["text"] = "";
  return response;
}

/// Gives whether the command succeeded.
bool ask(const Ctl& options, const Words& words) {
  const Json response = response_with_file(options, words);
  os::print(options.json ? to_text(response["result"]) + '\n'
                         : response["text"].get<std::string>());
  return response["ok"];
}

/// A script ends at its first failure. At a terminal the user may try again.
int converse(const Ctl& options, control::Script& script) {
  using Outcome = control::Script::Outcome;
  const bool is_terminal = isatty(STDIN_FILENO) != 0;
  // A script learns from its first command, within that one's timeout, if no server answers.
  if (is_terminal || std::cin.peek() == EOF) transport::check_host(options.socket, "");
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
