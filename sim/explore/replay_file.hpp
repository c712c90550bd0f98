// A failure as a file: all that is needed to make it happen again.
#pragma once

#include "sim/explore/episode.hpp"

namespace ibtwin::explore {

inline constexpr unsigned replay_version = 1;

struct Replay {
  Subject subject;
  /// A built-in name or a generator. If empty, the file holds the topology itself.
  std::string topology_name;
  /// Where the relative paths of the SM's command line and of the check start.
  std::filesystem::path directory;
  /// If the check is a Python function: "FILE:NAME" where Python can find it, or else its name.
  std::string function;
  Schedule schedule;
  std::string signature;
  std::string detail;
  /// It failed so in `failed` of `runs` runs when it was saved.
  unsigned failed = 0;
  unsigned runs = 0;

  /// Another build of the SM tells the same crash in other words, so any crash counts.
  [[nodiscard]] bool is_repeated_by(const Verdict& verdict) const {
    return verdict.is_crash || verdict.signature == signature;
  }
  /// How often to run it before saying that the failure is gone.
  [[nodiscard]] unsigned attempts() const;
};

std::string write_replay(const Replay& replay);
/// Throws Error as "FILE: cause".
Replay read_replay(const std::filesystem::path& file);

}  // namespace ibtwin::explore
