// The faults in a snapshot: each is kept as the command that makes what is left of it.
#pragma once

#include <string>
#include <vector>

namespace ibtwin::control {

class Control;

struct SavedFaults {
  /// A JSON array.
  std::string text;
  /// The ids of those that can strike no more: their count is used up, or their cable is gone.
  std::vector<unsigned> left_out;
};

SavedFaults save_faults(Control& control);

/// For a fabric whose topology is a snapshot. Afterwards it is in the snapshot's state again,
/// whatever making the faults did to links, counters and tables.
void restore_faults(Control& control, const std::string& text);

}  // namespace ibtwin::control
