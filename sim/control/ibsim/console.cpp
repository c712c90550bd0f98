#include "sim/control/ibsim/console.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <sstream>
#include <utility>

#include "sim/os/input_file.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/formats/text/encoding.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::control {
namespace {

constexpr std::size_t max_script_size = std::size_t{16} << 20U;
/// Files that each run the next one many times would else keep it busy for years.
constexpr std::size_t max_script_lines = 1'000'000;
constexpr std::size_t max_script_depth = 16;

std::chrono::duration<double> pause_of(const Words& words) {
  constexpr double a_day = 86'400;
  double seconds = -1;
  const std::string& text = words.back();
  const char* end = std::from_chars(text.data(), text.data() + text.size(), seconds).ptr;
  if (words.size() != 2 || end != text.data() + text.size() || !(seconds >= 0 && seconds <= a_day))
    throw Error(fmt::format("usage: Wait SECONDS, from 0 to {}", a_day));
  return std::chrono::duration<double>(seconds);
}

}  // namespace

Words split_words(std::string_view line) {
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

Script::Outcome Script::run(const Words& words) {
  if (words.empty()) return Outcome::done;
  const std::string command = topology::lower_case(words[0]);
  if (command == "quit" || command == "exit") return Outcome::quit;
  if (command.starts_with('!')) {
    if (words.size() != (command == "!" ? 2 : 1)) throw Error("usage: !FILE");
    return run_file(command == "!" ? words[1] : words[0].substr(1));
  }
  // Our own `wait` has only options.
  if (command == "wait" &&
      (words[0] != command || (words.size() > 1 && !words[1].starts_with("--")))) {
    pause_(pause_of(words));
    return Outcome::done;
  }
  return perform_(words) ? Outcome::done : Outcome::failed;
}

Script::Outcome Script::run_file(const std::string& name) {
  if (std::ranges::count(files_, name) > 0) throw Error(name + " runs itself");
  if (files_.size() == max_script_depth)
    throw Error(fmt::format("files run each other more than {} deep", max_script_depth));
  std::error_code ignored;
  if (std::filesystem::is_other(name, ignored)) throw Error(name + ": not a regular file");
  if (files_.empty()) lines_read_ = 0;
  files_.push_back(name);
  try {
    const Outcome outcome = run_lines(name);
    files_.pop_back();
    return outcome;
  } catch (const Error&) {
    files_.pop_back();
    throw;
  }
}

Script::Outcome Script::run_lines(const std::string& name) {
  std::string bytes = os::read_whole_file(name, max_script_size);
  std::size_t number = 1;
  try {
    std::istringstream lines(topology::decode_text(std::move(bytes)));
    for (std::string line; std::getline(lines, line); ++number) {
      if (++lines_read_ > max_script_lines)
        throw Error(fmt::format("the files have more than {} lines to run", max_script_lines));
      if (const Outcome outcome = run_line(line); outcome != Outcome::done) return outcome;
    }
  } catch (const Error& error) {
    throw Error(fmt::format("{}:{}: {}", name, number, error.what()));
  }
  return Outcome::done;
}

}  // namespace ibtwin::control
