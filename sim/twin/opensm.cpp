#include "sim/twin/opensm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <deque>
#include <fstream>

#include "sim/os/output_file.hpp"

#include "sim/twin/shared_clock.hpp"
#include "umad_shim/protocol/clock.hpp"

namespace ibtwin::twin {
namespace {

os::Program prepare(const ClientEnvironment& client, Guid port, const OpenSmCommand& command) {
  os::Environment environment = client.variables();
  environment["OSM_CACHE_DIR"] = environment["OSM_TMP_DIR"] = command.folder();
  os::Program program(command.words(port), environment);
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

/// The one line of a report by a sanitizer or valgrind that names the fault, without the pid and
/// the addresses, which change from run to run.
std::string report_in(const std::string& line) {
  if (const std::size_t at = line.find("SUMMARY: ");
      at != std::string::npos && line.find("Sanitizer") != std::string::npos)
    return line.substr(line.find(' ', at) + 1);
  if (const std::size_t at = line.find(": runtime error: "); at != std::string::npos)
    return "UndefinedBehaviorSanitizer: " + line.substr(0, at);
  for (const char* start : {"== Invalid read", "== Invalid write", "== Invalid free"}) {
    if (const std::size_t at = line.find(start); line.starts_with("==") && at != std::string::npos)
      return "valgrind:" + line.substr(line.find(' ', at));
  }
  return {};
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

OpenSm::OpenSm(const ClientEnvironment& client, Guid port, OpenSmCommand command,
               host::SmProbe& probe, const SharedClock* shared_clock)
    : command_(std::move(command)),
      notes_(command_.words(port), command_.directory()),
      probe_(probe),
      process_(prepare(client, port, command_), {command_.directory(), output_path()}),
      shared_clock_(shared_clock) {
  probe_.forget();
}

std::filesystem::path OpenSm::output_path() const { return command_.folder() / "output"; }

OpenSm::Role OpenSm::role() {
  if (process_.status()) return role_;
  const auto state = probe_.state();
  if (state == wire::SmState::master && role_ != Role::master) {
    // No question now: it would wake the process that has to be seen idle.
    if (is_idle()) return role_ = Role::master;
  } else {
    probe_.ask();
  }
  if (state == wire::SmState::standby || state == wire::SmState::not_active)
    return role_ = Role::standby;
  if (role_ != Role::starting && (state != wire::SmState::master || role_ != Role::master))
    role_ = Role::discovering;
  return role_;
}

bool OpenSm::is_idle() {
  // It may be waiting for the simulator, which needs a turn between the two looks.
  constexpr std::chrono::milliseconds least_gap{1};
  auto look = os::sleeping_threads({process_.pid()});
  if (look && shared_clock_ != nullptr) shared_clock_->overlook_waits(*look);
  const auto now = std::chrono::steady_clock::now();
  if (look && look == last_look_)
    return now - last_look_time_ >= least_gap && !probe_.has_requests();
  last_look_ = std::move(look);
  last_look_time_ = now;
  return false;
}

void OpenSm::read_new_output() {
  for (const std::string& line : new_lines(output_path(), output_read_)) {
    if (report_.empty()) report_ = report_in(line);
    if (line.starts_with(protocol::crash_report_start))
      place_of_crash_ = line.substr(std::strlen(protocol::crash_report_start));
  }
}

bool OpenSm::has_failed() {
  constexpr unsigned max_failed_sweeps = 3;
  if (role_ != Role::starting) return false;
  // It would try for ever, and its SMInfo does not tell.
  for (const std::string& line : new_lines(command_.log(), log_read_))
    failed_sweeps_ += line.find("Errors during initialization") != std::string::npos ? 1 : 0;
  return process_.status() || failed_sweeps_ >= max_failed_sweeps;
}

std::string OpenSm::crash() {
  constexpr std::array deadly{SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};
  const int signal = process_.status().value_or(0) - 128;
  read_new_output();
  const std::string name =
      std::ranges::count(deadly, signal) > 0 ? fmt::format("SIG{}", sigabbrev_np(signal)) : "";
  // AddressSanitizer catches that signal, and exits by itself.
  if (report_.find(": SEGV ") != std::string::npos) return "SIGSEGV: " + report_;
  if (!report_.empty()) return name.empty() ? report_ : name + ": " + report_;
  return name.empty() || place_of_crash_.empty() ? name : name + " in " + place_of_crash_;
}

std::string OpenSm::log_tail() const {
  const std::string logged = tail(command_.log());
  const std::string said = logged + (logged.empty() || !report_.empty() ? tail(output_path()) : "");
  // It then cannot say so itself.
  std::error_code ignored;
  if (space(command_.folder(), ignored).available > 0) return said;
  return fmt::format("{}\n  (no space is left in {}; set TMPDIR to use another folder)", said,
                     command_.folder().string());
}

}  // namespace ibtwin::twin
