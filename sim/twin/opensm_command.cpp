#include "sim/twin/opensm_command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "sim/control/ibsim/console.hpp"
#include "sim/os/input_file.hpp"
#include "sim/os/output_file.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/formats/text/encoding.hpp"
#include "sim/twin/opensm_notes.hpp"
#include "umad_shim/protocol/managed.hpp"

namespace ibtwin::twin {

OpenSmCommand::OpenSmCommand(const control::SubnetManagers::Settings& settings,
                             std::filesystem::path folder)
    : words_(control::split_words(settings.command)),
      config_lines_(settings.config),
      directory_(absolute(settings.directory / ".").lexically_normal()),
      folder_(std::move(folder)),
      log_(folder_ / protocol::sm_log_name) {
  if (words_.empty()) words_ = {"opensm"};
  if (words_[0].find('=') < words_[0].find('/')) words_.insert(words_.begin(), "env");
  // The program is looked for before the process has changed its directory.
  if (words_[0].find('/') != std::string::npos)
    words_[0] = (directory_ / words_[0]).lexically_normal();
  // A wrapper's options, such as strace's -f, are not OpenSM's.
  const auto program = std::ranges::find_if(words_, [](const std::string& word) {
    return word.find('=') == std::string::npos &&
           std::filesystem::path(word).filename().string().starts_with("opensm") &&
           !word.ends_with(".conf") && !word.ends_with(".log");
  });
  if (program != words_.end()) first_option_ = program - words_.begin() + 1;
  words_.insert(words_.end(), settings.options.begin(), settings.options.end());

  if (const auto file = take_option('F', "config")) site_config_ = directory_ / *file;
  // To OpenSM, 0 means to choose a port.
  if (const auto digits = take_option('g', "guid")) {
    const auto number = topology::parse_hex(*digits);
    if (!number)
      throw Error(fmt::format(R"(OpenSM's --guid "{}" is no hexadecimal number)", *digits));
    if (*number != 0) guid_ = Guid{*number};
  }
  if (const auto file = take_option('f', "log_file")) {
    // A site's command line may name the machine's own log.
    const std::filesystem::path wanted = (directory_ / *file).lexically_normal();
    const bool is_stream = *file == "stdout" || *file == "stderr" || *file == "-";
    if (!is_stream && !wanted.string().starts_with("/var/log/")) log_ = wanted;
  }
  // As a daemon it would leave its process behind, and could be neither watched nor ended.
  const auto is_daemon = [](const std::string& word) { return word == "-B" || word == "--daemon"; };
  words_.erase(std::remove_if(words_.begin() + first_option_, words_.end(), is_daemon),
               words_.end());
}

/// Removes the option in each way that getopt takes it, and gives its last value.
std::optional<std::string> OpenSmCommand::take_option(char letter, const std::string& name) {
  const std::string short_form{'-', letter};
  std::optional<std::string> value;
  for (auto word = words_.begin() + first_option_; word != words_.end();) {
    const bool is_bare = *word == short_form || *word == "--" + name || *word == "-" + name;
    // OpenSM also takes long options with one dash, such as -force_link_speed.
    const bool is_joined =
        word->starts_with(short_form) && word->find_first_of("./") != std::string::npos;
    if (is_bare && word + 1 != words_.end()) {
      value = word[1];
      word = words_.erase(word, word + 2);
    } else if (word->starts_with("--" + name + "=") || is_joined) {
      value = word->substr(is_joined ? short_form.size() : word->find('=') + 1);
      word = words_.erase(word);
    } else {
      ++word;
    }
  }
  return value;
}

std::vector<std::string> OpenSmCommand::words(Guid port) const {
  std::vector<std::string> all = words_;
  all.insert(all.end(), {"--config", folder_ / protocol::sm_config_name, "--log_file", log_,
                         "--guid", fmt::format("{:#x}", raw(guid_.value_or(port)))});
  return all;
}

void OpenSmCommand::write_config() const {
  // Of two lines with one key, OpenSM takes the later. The first keep it from reading /etc/opensm.
  std::ostringstream text;
  text << "force_log_flush TRUE\nlog_max_size 64\npartition_config_file none\n"
       << "prefix_routes_file none\n";
  // OpenSM logs an error for any missing policy but its default one.
  std::error_code ignored;
  if (std::filesystem::exists("/etc/opensm/qos-policy.conf", ignored))
    text << "qos_policy_file none\n";
  text << protocol::site_config_mark;
  if (!site_config_.empty()) {
    constexpr std::size_t most_bytes = 1 << 24;
    text << topology::decode_text(os::read_whole_file(site_config_, most_bytes)) << '\n';
  }
  text << "force_log_flush TRUE\ndaemon FALSE\ndump_files_dir \"" << folder_.string() << "\"\n";
  const std::filesystem::path levels = folder_ / "log-levels.conf";
  os::write_whole_file(levels, module_log_levels);
  text << "per_module_logging_file \"" << levels.string() << "\"\n" << config_lines_ << '\n';
  os::write_whole_file(folder_ / protocol::sm_config_name, text.str());
}

}  // namespace ibtwin::twin
