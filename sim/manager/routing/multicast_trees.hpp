// The switches' multicast tables.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "sim/manager/sm/subnet.hpp"

namespace ibtwin::manager {

/// What a sweep does to the multicast tables.
enum class TreeUpdate : std::uint8_t {
  /// They are another SM's, or from a file.
  keep,
  /// Only members have gone.
  prune,
  /// Links between switches have changed, which the spanning tree may have used.
  refit,
  rewrite,
};

/// Each group gets the part of one spanning tree that joins its members. With fewer than two
/// members, its entries are empty. A join or a leave takes as long as the tree is deep.
class MulticastTrees {
 public:
  explicit MulticastTrees(const Subnet& subnet) : subnet_(subnet), fabric_(subnet.fabric) {}

  /// Fits the spanning tree to the links. Gives whether that has changed it.
  bool update_spanning_tree();
  /// Empties all tables, forgets all members, and sets MulticastFDBTop.
  void clear(Lid top);
  /// Raises MulticastFDBTop where it is lower. Entries that another SM has left stay in use.
  void raise_top(Lid top);
  /// A port may be added once for each of its GUIDs, and stays until it is removed as often.
  void add(Lid group, fabric::PortId member);
  void remove(Lid group, fabric::PortId member);
  /// How many groups every switch can hold.
  [[nodiscard]] unsigned capacity() const;

 private:
  struct Uplink {
    fabric::PortId near = fabric::PortId::none;
    fabric::PortId far = fabric::PortId::none;

    bool operator==(const Uplink&) const = default;
  };

  struct Tree {
    /// By the switch port that leads to a member: under how many GUIDs that has joined.
    std::map<fabric::PortId, unsigned> exits;
    std::unordered_map<NodeId, std::size_t> members_below;
  };

  /// Calls `visit` for each link from the port's switch to the root.
  template <class Visit>
  void climb(fabric::PortId port, Visit visit) const;
  void write_branch(Lid group, Tree& tree, fabric::PortId exit);
  void write_entry(Lid group, fabric::PortId port, bool is_in_group);
  void clear_group(Lid group);

  const Subnet& subnet_;
  fabric::Fabric& fabric_;
  /// Numbered as in the SwitchGraph: each switch's link toward the root.
  std::vector<Uplink> uplinks_;
  std::map<Lid, Tree> trees_;
  /// The switch port of each port that has been a member. Its cable may be gone when it leaves.
  std::unordered_map<fabric::PortId, fabric::PortId> exits_;
  Lid top_ = Lid::none;
};

}  // namespace ibtwin::manager
