// The built-in subnet manager and administrator, for every subnet of a fabric.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "sim/fabric/packet.hpp"

namespace ibtwin::host {
class Kernel;
}

namespace ibtwin::manager {

struct Options {
  /// The end ports to run on. A subnet that has none of them is managed from its first adapter.
  std::vector<fabric::PortId> ports;
  /// Leaves the forwarding tables that switches already have, right or wrong, until their subnet
  /// changes. Valid LIDs are kept in any case.
  bool keep_tables = false;
};

/// Becomes the fabric's watcher, and sweeps as soon as the fabric runs after a change. If changes
/// come faster than it can follow, it pauses between sweeps, and each sweep takes in many.
class Manager {
 public:
  /// The fabric is active when it returns. Throws Error if a subnet needs more LIDs than there are.
  explicit Manager(host::Kernel& kernel, const Options& options = {});
  Manager(const Manager&) = delete;
  Manager& operator=(const Manager&) = delete;
  ~Manager();

  /// False while it has left any subnet to another SM.
  [[nodiscard]] bool is_master() const;
  /// Whether no sweep is pending.
  [[nodiscard]] bool is_settled() const;
  /// Makes a pending sweep due at once.
  void end_pause();
  /// Whether the built-in SA on `sm_port` gives PathRecords for the end port. They all have SL 0.
  /// Empty if it is not the SA there.
  [[nodiscard]] std::optional<bool> gives_paths(fabric::PortId sm_port, fabric::PortId port) const;
  /// Counts the first one too.
  [[nodiscard]] std::uint64_t sweeps() const;

 private:
  class Subnets;
  std::unique_ptr<Subnets> subnets_;
};

}  // namespace ibtwin::manager
