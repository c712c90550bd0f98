// What stands out in a single fabric, where there is no plan to compare it with.
#pragma once

#include <string>
#include <vector>

#include "sim/topology/hosts.hpp"

namespace ibtwin::topology {

struct SlowLink {
  Link link;
  Rate expected;
  /// Both its ports enable that rate. Otherwise most links between such chips have it.
  bool is_enabled = false;
};

std::vector<SlowLink> slow_links(const Topology& topology);

/// A switch with fewer cables to the next tier than most of those that share its upper switches.
struct FewUplinks {
  NodeId node{};
  unsigned uplinks = 0;
  unsigned usual = 0;
  /// The upper switches to which most of the others have more cables.
  std::vector<NodeId> short_of;
};

/// Empty if the fabric is no tree.
std::vector<FewUplinks> uneven_uplinks(const Topology& topology);

/// In a fabric with rails, each leaf takes the same adapter of all its hosts.
struct WrongRail {
  /// From the adapter to the leaf.
  Link link;
  /// The device that the leaf's other hosts have there.
  std::string rail;
};

struct RailCheck {
  bool has_rails = false;
  std::vector<WrongRail> wrong;
};

RailCheck check_rails(const Topology& topology, const Hosts& hosts);

/// Nodes that have older firmware than another with the same chip and board.
struct OldFirmware {
  std::vector<NodeId> nodes;
  Firmware firmware;
  FirmwareVersion newest;
};

std::vector<OldFirmware> mixed_firmware(const Topology& topology);

}  // namespace ibtwin::topology
