// Makes a user's command line for OpenSM run on the fabric, and keep off the machine's own files.
#pragma once

#include "sim/control/outside.hpp"

namespace ibtwin::twin {

class OpenSmCommand {
 public:
  /// OpenSM's own files go into `folder`. Throws Error.
  OpenSmCommand(const control::SubnetManagers::Settings& settings, std::filesystem::path folder);

  /// The port that the user's --guid names.
  [[nodiscard]] std::optional<Guid> guid() const { return guid_; }
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const std::filesystem::path& log() const { return log_; }

  /// The whole command line, for an SM on that port.
  [[nodiscard]] std::vector<std::string> words(Guid port) const;
  /// Joins our settings and the user's in the file that `words` names. Throws Error.
  void write_config() const;

 private:
  std::optional<std::string> take_option(char letter, const std::string& name);

  std::vector<std::string> words_;
  /// The words before this one are a wrapper's and the program's name.
  std::size_t first_option_ = 1;
  std::string config_lines_;
  std::filesystem::path directory_;
  std::filesystem::path folder_;
  std::filesystem::path site_config_;
  std::filesystem::path log_;
  std::optional<Guid> guid_;
};

}  // namespace ibtwin::twin
