// Unicast routes: shortest, and spread over the equally short ones by destination.
#pragma once

#include <span>
#include <unordered_map>

#include "sim/manager/sm/discovery.hpp"

namespace ibtwin::manager {

/// A switch with N shortest ways to the T-th adapter takes way (T / share) mod N, which on a fat
/// tree loads all links of a level alike. The time is linear in the size of the tables.
class Routing {
 public:
  /// Writes every table anew, for LIDs up to `top`.
  void route(fabric::Fabric& fabric, const Discovered& found, Lid top);
  /// Writes only the tables that are empty, and in the others the entries for `fresh`, a sorted
  /// list of end ports.
  void complete(fabric::Fabric& fabric, const Discovered& found, Lid top,
                std::span<const fabric::PortId> fresh);

 private:
  class Run;

  /// Each adapter port's T. It is for good, so that one adapter's absence moves no other's routes.
  std::unordered_map<fabric::PortId, std::uint32_t> ordinals_;
};

}  // namespace ibtwin::manager
