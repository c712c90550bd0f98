// A live fabric as a topology file with a "state", and back.
#pragma once

#include <string>

#include "sim/fabric/fabric.hpp"

namespace ibtwin::simulation {

inline constexpr unsigned snapshot_version = 2;

/// What a snapshot keeps for the layers above the fabric.
struct SnapshotExtras {
  std::uint64_t seed = 0;
  /// The text of a JSON array.
  std::string faults = "[]";
  /// That of the file, after reading one.
  std::uint64_t version = snapshot_version;
};

/// Throws Error as soon as it would pass a limit that the reader has.
std::string write_snapshot(const topology::Topology& topology, const fabric::Fabric& fabric,
                           fabric::Time now, const SnapshotExtras& extras);

bool is_snapshot(const topology::Topology& topology);

/// Writes the topology's state over that of its fabric, and tells nobody: no link trains and no
/// trap is sent. Throws Error if the state is damaged or newer; the fabric is of no use then.
SnapshotExtras restore_snapshot(fabric::Fabric& fabric, const topology::Topology& topology);

}  // namespace ibtwin::simulation
