// The switches' multicast tables.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>

#include "sim/manager/sm/subnet.hpp"

namespace ibtwin::manager {

/// Each group gets the part of one spanning tree that joins its members.
class MulticastTrees {
 public:
  explicit MulticastTrees(const Subnet& subnet) : subnet_(subnet), fabric_(subnet.fabric) {}

  /// Call it when links have changed.
  void forget_links() { uplinks_.clear(); }
  void clear_tables();
  /// `members` are distinct end ports. With fewer than two, the group's entries are empty.
  void write(Lid group, std::span<const fabric::PortId> members);
  /// Sets MulticastFDBTop. Unless `may_lower`, entries that another SM has left stay in use.
  void set_top(Lid top, bool may_lower);
  /// How many groups every switch can hold.
  [[nodiscard]] unsigned capacity() const;

 private:
  struct Uplink {
    fabric::PortId near;
    fabric::PortId far;
  };

  void span_switches();
  void add_exit(unsigned group, fabric::PortId port);

  const Subnet& subnet_;
  fabric::Fabric& fabric_;
  /// Each switch's link toward the root, which has none. Made when first needed.
  std::unordered_map<NodeId, std::optional<Uplink>> uplinks_;
};

}  // namespace ibtwin::manager
