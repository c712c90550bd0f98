// The SMA's PortInfo and the attributes that extend it.
#pragma once

#include <vector>

#include "sim/firmware/request.hpp"

namespace ibtwin::firmware {

/// Holds back changes that take a link down until the response has left, perhaps by that link.
class LinkCommands final : private fabric::Timer {
 public:
  explicit LinkCommands(fabric::Fabric& fabric) : Timer(fabric.clock()), fabric_(fabric) {}

  /// Without a physical state, only the logical link restarts.
  void add(fabric::PortId port, wire::PhysicalState state);
  /// After a change of what the port enables. A link that is up keeps what it has until it is
  /// reset; one that found nothing in common tries again.
  void retry_training(fabric::PortId port);

 private:
  void on_expiry() override;

  fabric::Fabric& fabric_;
  std::vector<std::pair<fabric::PortId, wire::PhysicalState>> commands_;
};

/// A Set with any invalid field changes nothing.
wire::Status port_info(SmpRequest& request, LinkCommands& link_commands);
wire::Status port_info_extended(SmpRequest& request, LinkCommands& link_commands);
wire::Status mellanox_port_info(SmpRequest& request, LinkCommands& link_commands);

}  // namespace ibtwin::firmware
