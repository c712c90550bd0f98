// The formats in which a topology can be written.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

struct Writer {
  std::string_view name;
  /// Of file names, with the dot.
  std::vector<std::string_view> extensions;
  std::string (*write)(const Topology&);
  /// The presets of this topology that the format cannot hold, for a message. Empty if none.
  std::string (*left_out)(const Topology&);
};

/// ibnetdiscover, net, json and dot.
std::span<const Writer> writers();

/// An ibsim net file. It keeps the ids, as far as ibsim allows them, and each end's own rates.
std::string write_net_file(const Topology& topology);
/// Whether that leaves every name as the topology's commands know it, and so writes them.
bool net_file_keeps_commands(const Topology& topology);

/// For Graphviz.
std::string write_dot(const Topology& topology);

}  // namespace ibtwin::topology
