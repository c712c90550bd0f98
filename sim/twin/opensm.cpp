#include "sim/twin/opensm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <deque>
#include <fstream>

#include "umad_shim/protocol/managed.hpp"

namespace ibtwin::twin {
namespace {

os::Program prepare(ClientEnvironment client, Guid port, const OpenSmCommand& command) {
  client.sm_folder = command.folder();
  os::Environment environment = client.variables();
  std::vector<std::string> words = command.words(port);
  // Without the shim it would look for real devices.
  for (std::string& word : words) {
    if (word.starts_with("LD_PRELOAD=")) word += ":" + environment["LD_PRELOAD"];
  }
  os::Program program(words, environment);
  remove_all(command.folder());
  create_directories(command.folder());
  command.write_config();
  return program;
}

/// Gives the whole lines that have been added since `offset`, and moves it.
std::vector<std::string> new_lines(const std::filesystem::path& path, std::streamoff& offset) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  file.seekg(offset);
  for (std::string line; std::getline(file, line) && !file.eof(); offset = file.tellg())
    lines.push_back(line);
  return lines;
}

/// The one line of a report by a sanitizer that names the fault, without the pid and
/// the addresses, which change from run to run.
std::string report_in(const std::string& line) {
  if (const std::size_t at = line.find("SUMMARY: ");
      at != std::string::npos && line.find("Sanitizer") != std::string::npos)
    return line.substr(line.find(' ', at) + 1);
  if (const std::size_t at = line.find(": runtime error: "); at != std::string::npos)
    return "UndefinedBehaviorSanitizer: " + line.substr(0, at);
  return {};
}

/// What valgrind has printed after its "==PID==", or empty for any other line.
std::string_view valgrind_text(std::string_view line) {
  const std::size_t end = line.find("== ");
  if (!line.starts_with("==") || end == std::string_view::npos) return {};
  return line.substr(std::min(line.size(), line.find_first_not_of(' ', end + 2)));
}

std::string tail(const std::filesystem::path& path) {
  constexpr std::size_t lines_to_show = 12;
  std::deque<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.empty()) lines.push_back(line);
    if (lines.size() > lines_to_show) lines.pop_front();
  }
  std::string text;
  for (const std::string& line : lines) text += "\n  " + line;
  return text;
}

}  // namespace

OpenSm::OpenSm(ClientEnvironment client, Guid port, OpenSmCommand command, SmWatch& watch)
    : command_(std::move(command)),
      notes_(command_.words(port), command_.directory()),
      watch_(watch),
      process_(prepare(std::move(client), port, command_), {command_.directory(), output_path()}) {
  watch_.probe.forget();
}

std::filesystem::path OpenSm::output_path() const { return command_.folder() / "output"; }

OpenSm::Role OpenSm::role() {
  host::SmProbe& probe = watch_.probe;
  if (const auto status = process_.status()) {
    // With --once it may end before it can be asked.
    const bool has_swept = role_ == Role::starting && status == 0 && probe.has_configured();
    return has_swept ? role_ = Role::master : role_;
  }
  const auto state = probe.state();
  if (state == wire::SmState::master) {
    if (role_ != Role::master && watch_.is_idle(process_.pid())) return role_ = Role::master;
    if (role_ == Role::standby) role_ = Role::discovering;
  } else if (state == wire::SmState::standby || state == wire::SmState::not_active) {
    role_ = Role::standby;
  } else if (role_ != Role::starting) {
    role_ = Role::discovering;
  }
  if (!probe.is_current()) probe.ask();
  return role_;
}

void OpenSm::read_new_output() {
  for (const std::string& line : new_lines(output_path(), output_read_)) {
    if (line.starts_with(protocol::crash_report_start)) {
      last_line_ = line.substr(std::strlen(protocol::crash_report_start));
      death_awaited_until_ = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    }
    if (!report_.empty()) continue;
    report_ = report_in(line);
    if (line.find("ERROR: ") != std::string::npos && line.find("Sanitizer") != std::string::npos)
      is_reporting_ = true;
    // valgrind names the fault on one line, and the place on the next: "at 0x1234: f (file.c:5)".
    const std::string_view text = valgrind_text(line);
    if (!invalid_access_.empty() && text.starts_with("at 0x"))
      report_ = fmt::format("valgrind: {} in{}", invalid_access_, text.substr(text.find(':') + 1));
    invalid_access_ = text.starts_with("Invalid ") ? text : "";
  }
}

bool OpenSm::is_reporting() {
  read_new_output();
  const bool is_dying = std::chrono::steady_clock::now() < death_awaited_until_;
  return (is_dying || (is_reporting_ && report_.empty())) && !process_.status();
}

bool OpenSm::has_failed() {
  constexpr unsigned max_failed_sweeps = 3;
  // Asked first, so that the role is the one with which it has ended.
  const bool has_ended = process_.status().has_value();
  if (has_started()) return false;
  // It would try for ever, and its SMInfo does not tell.
  for (const std::string& line : new_lines(command_.log(), log_read_))
    failed_sweeps_ += line.find("Errors during initialization") != std::string::npos ? 1 : 0;
  return has_ended || failed_sweeps_ >= max_failed_sweeps;
}

std::string OpenSm::crash() {
  const int signal = process_.status().value_or(0) - 128;
  read_new_output();
  std::string name = protocol::crash_signal_name(signal);
  // AddressSanitizer catches that signal, and exits by itself.
  if (report_.find(": SEGV ") != std::string::npos) return "SIGSEGV: " + report_;
  if (!report_.empty()) return name.empty() ? report_ : name + ": " + report_;
  // A wrapper may hide the status.
  if (!last_line_.empty()) return last_line_;
  return name;
}

std::string OpenSm::log_tail() const {
  const std::string logged = tail(command_.log());
  // A sanitizer's report is long, and ends with a legend.
  const bool has_backtrace = report_.empty() && !last_line_.empty();
  std::string said = logged + (logged.empty() || has_backtrace ? tail(output_path()) : "");
  // It then cannot say so itself.
  std::error_code ignored;
  if (space(command_.folder(), ignored).available > 0) return said;
  return fmt::format("{}\n  (no space is left in {}; set TMPDIR to use another folder)", said,
                     command_.folder().string());
}

}  // namespace ibtwin::twin
