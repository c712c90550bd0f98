// Which port has which LIDs.
#pragma once

#include <map>
#include <vector>

#include "sim/manager/sm/discovery.hpp"

namespace ibtwin::manager {

/// One above the highest LID that every switch can forward.
unsigned lid_limit(const fabric::Fabric& fabric, const Discovered& found);

/// Remembers the LIDs of ports that have gone, and gives them to others only if no more are left.
class Lids {
 public:
  struct Outcome {
    /// The ports whose LID has been changed.
    std::vector<fabric::PortId> renumbered;
    /// The ports for which none was left.
    std::size_t refused = 0;
  };

  /// Writes LID and LMC into every end port: those assigned before, else its own, else new ones.
  Outcome assign(fabric::Fabric& fabric, const Discovered& found);

  /// Whether the port still has the LIDs that it was last assigned.
  [[nodiscard]] bool has_assigned(const fabric::Fabric& fabric, fabric::PortId port) const;
  /// For a port that has_assigned() accepts, when it goes or comes back.
  void set_reachable(fabric::PortId port, bool is_reachable);

  /// The reachable port with that LID among its own, or none.
  [[nodiscard]] fabric::PortId owner(Lid lid) const {
    return raw(lid) < owners_.size() ? owners_[raw(lid)] : fabric::PortId::none;
  }
  [[nodiscard]] Lid top() const {
    return static_cast<Lid>(owners_.empty() ? 0 : owners_.size() - 1);
  }

 private:
  struct Range {
    unsigned base = 0;
    unsigned lmc = 0;

    [[nodiscard]] unsigned end() const { return base + (1U << lmc); }
  };
  class Pool;

  std::map<fabric::PortId, Range> assigned_;
  std::vector<fabric::PortId> owners_;
};

}  // namespace ibtwin::manager
