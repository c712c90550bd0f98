// `ibtwin ctl`: passes words to a running fabric, from the command line, a prompt or a script.
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "ibtwin/cli/verbs.hpp"
#include "ibtwin/server/remote.hpp"

namespace ibtwin::cli {
namespace {

using Json = nlohmann::ordered_json;
using Words = std::vector<std::string>;

/// Quotes keep blanks in a word, and # starts a comment.
Words split_words(const std::string& line) {
  Words words;
  char quote = 0;
  bool is_in_word = false;
  for (const char letter : line) {
    if (quote == 0 && letter == '#' && !is_in_word) break;
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) throw Error("a quote is not closed");
  return words;
}

/// Gives whether the verb succeeded.
bool ask(const Ctl& options, const Words& words) {
  std::error_code ignored;
  const Json request{{"words", words}, {"directory", std::filesystem::current_path(ignored)}};
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    const Json response = Json::parse(server::ask_control(
        options.socket, request.dump(-1, ' ', false, Json::error_handler_t::replace)));
    if (response.contains("error")) throw Error(response["error"].get<std::string>());
    const std::chrono::duration<double> patience(response["patience"].get<double>());
    if (response["ok"] || std::chrono::steady_clock::now() - start >= patience) {
      std::cout << (options.json ? response["result"].dump() + '\n'
                                 : response["text"].get<std::string>())
                << std::flush;
      return response["ok"];
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

/// A script ends at its first failure. At a terminal the user may try again.
int converse(const Ctl& options) {
  const bool is_terminal = isatty(STDIN_FILENO) != 0;
  server::check_host(options.socket, "");
  std::string line;
  for (unsigned number = 1;
       (std::cerr << (is_terminal ? "ibtwin> " : "")) && std::getline(std::cin, line); ++number) {
    try {
      const Words words = split_words(line);
      if (words == Words{"quit"} || words == Words{"exit"}) break;
      if (!words.empty() && !ask(options, words) && !is_terminal) return failure_status;
    } catch (const Error& error) {
      if (!is_terminal) throw Error("line " + std::to_string(number) + ": " + error.what());
      std::cerr << error.what() << '\n';
    }
  }
  return 0;
}

}  // namespace

int perform(const Ctl& options) {
  if (options.words.empty()) return converse(options);
  return ask(options, options.words) ? 0 : failure_status;
}

}  // namespace ibtwin::cli
