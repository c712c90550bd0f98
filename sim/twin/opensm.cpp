#include "sim/twin/opensm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <fstream>

#include "sim/os/output_file.hpp"

namespace ibtwin::twin {
namespace {

constexpr const char* log_file = "opensm.log";

os::Program prepare(const ClientEnvironment& client, Guid port,
                    const std::filesystem::path& directory, const OpenSm::Settings& settings) {
  std::vector<std::string> words{"opensm", "--config", "opensm.conf", "--guid",
                                 fmt::format("{:#x}", raw(port))};
  words.insert(words.end(), settings.options.begin(), settings.options.end());
  os::Environment environment = client.variables();
  environment["OSM_CACHE_DIR"] = environment["OSM_TMP_DIR"] = directory;
  os::Program command(words, environment);
  create_directories(directory);
  // The files that are named here and do not exist stand in for those of /etc/opensm.
  os::write_whole_file(directory / "opensm.conf",
                       fmt::format("log_file {}\nforce_log_flush TRUE\nlog_max_size 64\n"
                                   "partition_config_file none\nqos_policy_file none\n"
                                   "prefix_routes_file none\n{}\n",
                                   log_file, settings.config));
  return command;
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

OpenSm::OpenSm(const ClientEnvironment& client, Guid port, const std::filesystem::path& directory,
               const Settings& settings)
    : directory_(directory), process_(prepare(client, port, directory, settings), directory) {}

std::filesystem::path OpenSm::log_path() const { return directory_ / log_file; }

OpenSm::Role OpenSm::role() {
  std::ifstream log(log_path());
  log.seekg(log_read_);
  for (std::string line; std::getline(log, line) && !log.eof(); log_read_ = log.tellg()) {
    if (line.ends_with("SUBNET UP")) role_ = Role::master;
    if (line.ends_with("Entering STANDBY state")) role_ = Role::standby;
    if (line.find("Errors during initialization") != std::string::npos) ++failed_sweeps_;
  }
  return role_;
}

bool OpenSm::has_failed() {
  constexpr unsigned max_failed_sweeps = 3;
  // Asked first, since it may write its last line and end between the two questions.
  const bool has_ended = process_.status().has_value();
  return role() == Role::starting && (has_ended || failed_sweeps_ >= max_failed_sweeps);
}

std::string OpenSm::log_tail() const {
  const std::string logged = tail(log_path());
  const std::string said = logged.empty() ? tail(directory_ / os::Process::output_file) : logged;
  // It then cannot say so itself.
  std::error_code ignored;
  if (space(directory_, ignored).available > 0) return said;
  return fmt::format("{}\n  (no space is left in {}; set TMPDIR to use another folder)", said,
                     directory_.string());
}

}  // namespace ibtwin::twin
