#include "sim/twin/opensm_notes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "sim/topology/formats/text/cursor.hpp"

namespace ibtwin::twin {
namespace {

constexpr std::string_view partitions_kind = "partitions-file";
constexpr std::string_view qos_kind = "qos-file";
constexpr std::string_view config_kind = "opensm-config";

/// What follows the mark, if the line has it.
std::optional<std::string_view> text_after(std::string_view line, std::string_view mark) {
  const std::size_t at = line.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  return topology::trim(line.substr(at + mark.size()));
}

/// The last value of an option, in each way that getopt takes it.
std::optional<std::string> option_value(const std::vector<std::string>& words,
                                        const std::string& letter, const std::string& name) {
  std::optional<std::string> value;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == letter || *word == name || *word == name.substr(1)) {
      if (word + 1 != words.end()) value = word[1];
    } else if (word->starts_with(name + "=")) {
      value = word->substr(name.size() + 1);
    } else if (word->starts_with(letter)) {
      value = word->substr(letter.size());
    }
  }
  return value;
}

template <class Read>
void read_added_lines(const std::filesystem::path& path, std::streamoff& offset, Read read) {
  std::ifstream file(path);
  file.seekg(offset);
  for (std::string line; std::getline(file, line) && !file.eof();) {
    offset += static_cast<std::streamoff>(line.size()) + 1;
    read(line);
  }
}

/// ibtwin's own settings, for a site that gives no such file.
bool names_no_file(const std::string& name) {
  return name.empty() || name == "none" || name == "/dev/null";
}

/// Empty unless a routing engine says in this line why it gives up.
std::string_view complaint_of_engine(std::string_view logged) {
  // The codes of updn, ftree, dnup, dfsssp and sssp, lash, torus-2QoS and nue begin so.
  for (const char* code : {"ERR AA", "ERR AB", "ERR AE", "ERR AD", "ERR 4D", "ERR 4E", "ERR NUE"}) {
    if (const auto error = text_after(logged, code))
      return text_after(*error, ": ").value_or(*error);
  }
  for (const char* words :
       {"fat-tree", "disabling UPDN", "Fabric rank is", "Failed reading guid files"}) {
    if (text_after(logged, words)) return text_after(logged, ": ").value_or(logged);
  }
  return {};
}

}  // namespace

OpenSmNotes::OpenSmNotes(const std::vector<std::string>& words, std::filesystem::path directory)
    : directory_(std::move(directory)),
      partitions_option_(option_value(words, "-P", "--Pconfig")),
      policy_option_(option_value(words, "-Y", "--qos_policy_file")),
      policy_file_(policy_option_.value_or("")),
      has_qos_(std::ranges::any_of(words, [](const std::string& word) {
        return word == "-Q" || word == "--qos" || word == "-qos";
      })) {
  notes_.partitions_file = partitions_option_.value_or("");
}

const OpenSmNotes::Notes& OpenSmNotes::read(const std::filesystem::path& output,
                                            const std::filesystem::path& log) {
  read_added_lines(output, output_read_, [this](std::string_view line) { read_printed(line); });
  read_added_lines(log, log_read_, [this](std::string_view line) { read_logged(line); });
  // It has read its configuration by the time it logs its version.
  if (notes_.version && !has_qos_ && policy_option_ && !names_no_file(policy_file_))
    add(qos_kind, policy_file_ + " has no effect, since QoS is off. Give OpenSM -Q.");
  read_partition_names();
  return notes_;
}

void OpenSmNotes::add(std::string_view kind, std::string message) {
  constexpr std::size_t max_mistakes = 100;
  // OpenSM reads its files again at each heavy sweep.
  if (notes_.mistakes.size() < max_mistakes &&
      std::ranges::count(notes_.mistakes, message, &Notes::Mistake::message) == 0) {
    notes_.mistakes.push_back({kind, std::move(message)});
  }
}

void OpenSmNotes::read_printed(std::string_view line) {
  if (const auto setting = text_after(line, "Loading Cached Option:")) {
    const std::string value(text_after(*setting, "=").value_or(""));
    if (setting->starts_with("partition_config_file "))
      notes_.partitions_file = partitions_option_.value_or(value);
    if (setting->starts_with("qos_policy_file ")) policy_file_ = policy_option_.value_or(value);
    if (setting->starts_with("qos ") && value == "TRUE") has_qos_ = true;
    return;
  }
  line = topology::trim(line);
  for (const char* start :
       {"Invalid Cached Option", "Warning: Cached Option", "-E- Parsing error"}) {
    if (line.starts_with(start)) add(config_kind, fmt::format("OpenSM's configuration: {}.", line));
  }
}

/// Takes "line 7: " or "line 7:3): " off the text, and gives the file, the line and what it holds.
std::string OpenSmNotes::place_in(const std::string& file, std::string_view& text) const {
  const std::string_view numbered = text_after(text, "line ").value_or("");
  const unsigned long number = std::strtoul(std::string(numbered).c_str(), nullptr, 10);
  if (number == 0) return file;
  text = text_after(numbered, ": ").value_or(text);
  std::ifstream stream(directory_ / file);
  std::string line;
  for (unsigned long index = 0; index < number && std::getline(stream, line); ++index) {
  }
  const std::string_view remark = line.ends_with('\r') ? ", which ends with a CR" : "";
  return fmt::format("{}:{} ({}{})", file, number, topology::excerpt(topology::trim(line)), remark);
}

/// OpenSM adds to a log that exists, so all before this line is from an earlier run.
void OpenSmNotes::read_version(std::string_view text) {
  std::array<unsigned, 3> parts{};
  // NOLINTNEXTLINE(*-to-number-conversion): a number out of range would only draw a wrong warning.
  if (std::sscanf(std::string(text).c_str(), "OpenSM %u.%u.%u", parts.data(), &parts[1],
                  &parts[2]) != 3)
    return;
  notes_.version = parts;
  notes_.routing = {};
  notes_.ports_not_found.clear();
  std::erase_if(notes_.mistakes, [](const auto& mistake) { return mistake.kind != config_kind; });
  failed_engine_ = unknown_engine_ = std::nullopt;
  engine_complaint_.clear();
}

/// OpenSM tries the site's engines in turn, and then minhop.
void OpenSmNotes::read_routing(std::string_view line) {
  const std::string_view whole = text_after(line, " -> ").value_or("");
  const std::string_view text = text_after(whole, ": ").value_or(whole);
  const auto finish = [&](std::string_view engine) {
    notes_.routing = unknown_engine_.value_or(failed_engine_.value_or(Notes::Routing()));
    notes_.routing.engine = engine;
    failed_engine_.reset();
    engine_complaint_.clear();
  };
  if (const auto name = text_after(text, "cannot find or setup routing engine '")) {
    if (unknown_engine_) return;
    unknown_engine_ = {.fallback_from = std::string(name->substr(0, name->rfind('\''))),
                       .fallback_reason = "it has no such engine, or cannot set it up"};
  } else if (text.ends_with(": cannot build lid matrices") ||
             text.ends_with(": cannot build fwd tables")) {
    if (failed_engine_) return;
    failed_engine_ = {.fallback_from = std::string(text.substr(0, text.rfind(':'))),
                      .fallback_reason = engine_complaint_};
  } else if (text.ends_with(" tables configured on all switches")) {
    finish(text.substr(0, text.find(' ')));
  } else if (text.starts_with("No routing engine able")) {
    finish("none");
  } else if (engine_complaint_.empty()) {
    // A colon leads to further lines of details.
    const std::string_view complaint = complaint_of_engine(whole);
    engine_complaint_ = complaint.substr(0, complaint.find_last_not_of(": ") + 1);
  }
}

void OpenSmNotes::read_logged(std::string_view line) {
  std::string_view text = text_after(line, " -> ").value_or("");
  const std::string& partitions = notes_.partitions_file;
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (text.starts_with("OpenSM ")) read_version(text);
  read_routing(line);
  // The name of the function that logs comes first.
  text = text_after(text, ": ").value_or(text);
  if (has("PARSE ERROR") || has("PARSE WARN")) {
    const std::string place = place_in(partitions, text);
    add(partitions_kind, fmt::format("{}: {}.", place, text));
  } else if (has("retrying with default config")) {
    add(partitions_kind,
        fmt::format("OpenSM has given up on {}, and made every port a full member of the "
                    "default partition: every host reaches every other.",
                    partitions));
  } else if (has("Partition configuration") && has("is not accessible") &&
             !names_no_file(partitions)) {
    add(partitions_kind, fmt::format("{}, so every host reaches every other.", text));
  } else if (has("as QoS is not enabled")) {
    add(partitions_kind, fmt::format("{}: {} Give OpenSM -Q.", partitions, text));
  } else if (has("IP MC group") || has("Duplicated partition")) {
    // A file may add to a partition, and nearly every file defines the default one again.
    const std::string_view name = text.substr(text.find('\'') + 1);
    const bool is_renamed = !has(fmt::format("prev name '{}'", name.substr(0, name.find('\''))));
    if (is_renamed && !has("prev name 'Default'"))
      add(partitions_kind, fmt::format("{}: {}.", partitions, text));
  } else if (text.starts_with("port 0x") && text.ends_with(" not found") &&
             line.find("osm_prtn_add_port") != line.npos) {
    notes_.ports_not_found.insert(
        Guid{std::strtoull(std::string(text.substr(5)).c_str(), nullptr, 16)});
  } else if (const auto error = text_after(text, "ERR AC"); error && !names_no_file(policy_file_)) {
    text = text_after(*error, ": ").value_or(*error);
    const std::string place = place_in(policy_file_, text);
    const bool is_fatal = error->starts_with("03") || error->starts_with("04");
    add(qos_kind,
        is_fatal ? fmt::format("OpenSM has given up on {}, and applies none of it.", policy_file_)
                 : fmt::format("{}: {}.", place, text));
  }
}

/// OpenSM never logs the names. A definition begins with NAME=P_KEY, and ends with a semicolon.
void OpenSmNotes::read_partition_names() {
  constexpr unsigned default_partition = 0x7fff;
  notes_.partition_names = {{default_partition, "Default"}};
  const std::filesystem::path path = directory_ / notes_.partitions_file;
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return;
  std::ifstream file(path);
  bool is_at_start = true;
  for (std::string line; std::getline(file, line);) {
    line.resize(std::min(line.size(), line.find('#')));
    for (std::size_t at = 0; at < line.size();) {
      const std::size_t end = std::min(line.find(';', at), line.size());
      const std::string_view part = topology::trim(std::string_view(line).substr(at, end - at));
      const std::size_t equals = part.find_first_of("=,:");
      if (is_at_start && equals != part.npos && equals > 0 && part[equals] == '=') {
        const auto p_key = std::strtoul(std::string(part.substr(equals + 1)).c_str(), nullptr, 0);
        const std::string_view name = topology::trim(part.substr(0, equals));
        if (std::ranges::none_of(name, [](unsigned char letter) { return letter < ' '; }))
          notes_.partition_names.emplace(p_key & default_partition, name);
      }
      is_at_start = end < line.size() || (is_at_start && part.empty());
      at = end + 1;
    }
  }
}

}  // namespace ibtwin::twin
