// Misuse of umad in words: what a program did, and what to do instead.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/host/kernel.hpp"
#include "sim/inspect/names.hpp"

namespace ibtwin::inspect {

/// One misuse, counted over all programs of one name on one host. The other fields describe its
/// first occurrence.
struct UmadFinding {
  std::string_view kind;
  std::string process;
  int pid = 0;
  std::string host;
  std::uint64_t count = 0;
  fabric::Time time{};
  std::string message;
};

/// All so far, in the order of their first occurrence.
std::vector<UmadFinding> umad_findings(host::Kernel& kernel, const Names& names);

/// For a program that has failed without a finding: saquery and its kin give up as soon as sysfs
/// shows no SM, and send nothing. Empty unless a program has seen that, and it still holds.
std::optional<std::string> hint_about_missing_sm(host::Kernel& kernel, const Names& names);

/// Such as "saquery on h1, 3 times [no-sm]: ...", without the line's end.
std::string finding_line(const UmadFinding& finding);

}  // namespace ibtwin::inspect
