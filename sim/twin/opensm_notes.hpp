// Reads what an OpenSM logs and prints about its site's files. OpenSM itself goes on regardless.
#pragma once

#include <filesystem>
#include <ios>

#include "sim/control/outside.hpp"

namespace ibtwin::twin {

/// For OpenSM's per_module_logging_file. It logs most mistakes in a partitions file only at these
/// levels, which would flood the log if they held for all modules. The last line keeps the name of
/// the routing engine in the log of a site that wants only errors there.
inline constexpr std::string_view module_log_levels =
    "osm_prtn_config.c 0x0f\nosm_prtn.c 0x07\nosm_ucast_mgr.c 0x03\n";

class OpenSmNotes {
 public:
  using Notes = control::SubnetManagers::Notes;

  /// Relative names in the command line and the configuration start from `directory`.
  OpenSmNotes(const std::vector<std::string>& words, std::filesystem::path directory);

  /// Takes in the lines that have been added since the last call.
  const Notes& read(const std::filesystem::path& output, const std::filesystem::path& log);

 private:
  void read_printed(std::string_view line);
  void read_logged(std::string_view line);
  void read_version(std::string_view text);
  void read_routing(std::string_view line);
  void read_partition_names();
  void add(std::string_view kind, std::string message);
  [[nodiscard]] std::string place_in(const std::string& file, std::string_view& text) const;

  std::filesystem::path directory_;
  /// The command line's win over the configuration's.
  std::optional<std::string> partitions_option_;
  std::optional<std::string> policy_option_;
  std::string policy_file_;
  bool has_qos_ = false;
  std::streamoff output_read_ = 0;
  std::streamoff log_read_ = 0;
  /// The engines that have failed since the last routing, or that OpenSM does not have.
  std::optional<Notes::Routing> failed_engine_;
  std::optional<Notes::Routing> unknown_engine_;
  /// The first error since the last routing that may be an engine's.
  std::string engine_complaint_;
  Notes notes_;
};

}  // namespace ibtwin::twin
