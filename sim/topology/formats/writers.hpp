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
  /// What the format cannot hold of this topology, to follow "left out". Empty if nothing.
  std::string (*left_out)(const Topology&);
};

/// ibnetdiscover, net, json, dot and slurm.
std::span<const Writer> writers();

/// An ibsim net file. It keeps the ids, as far as ibsim allows them, and each end's own rates.
std::string write_net_file(const Topology& topology);
/// Whether that leaves every name as the topology's commands know it, and so writes them.
bool net_file_keeps_commands(const Topology& topology);

/// Slurm's topology.conf for its topology/tree plugin.
std::string write_slurm(const Topology& topology);
std::string left_out_of_slurm(const Topology& topology);
/// Slurm's short form of a set of names: "gpu[01-04,07],login1".
std::string hostlist(const std::vector<std::string>& names);

/// For Graphviz.
std::string write_dot(const Topology& topology);

}  // namespace ibtwin::topology
