// The built-in subnet manager and administrator, for every subnet of a fabric.
#pragma once

#include <cstdint>
#include <memory>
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

/// Becomes the fabric's watcher, and sweeps as soon as the fabric runs after a change.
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
  /// Counts the first one too.
  [[nodiscard]] std::uint64_t sweeps() const;

 private:
  class Subnets;
  std::unique_ptr<Subnets> subnets_;
};

}  // namespace ibtwin::manager
