// A copy of all that decides where data packets go, so that a long check sees one moment.
#pragma once

#include <vector>

#include "sim/fabric/next_hop.hpp"

namespace ibtwin::inspect {

struct RoutingView {
  static constexpr std::uint32_t no_switch = UINT32_MAX;

  struct Port {
    fabric::PortId peer = fabric::PortId::none;
    /// Its node's place in `switches`.
    std::uint32_t owner = no_switch;
    PortNumber number{};
    wire::PortState state = wire::PortState::down;
    Lid lid = Lid::none;
    std::uint8_t lmc = 0;
    /// How many data VLs are operational.
    std::uint8_t lanes = 1;
    std::vector<fabric::SlToVl> sl_to_vl;

    [[nodiscard]] bool is_active() const { return state == wire::PortState::active; }
    /// The VL on which a packet leaves by this port.
    [[nodiscard]] unsigned lane(PortNumber entry, unsigned sl) const {
      const fabric::SlToVl mapping =
          raw(entry) < sl_to_vl.size() ? sl_to_vl[raw(entry)] : fabric::initial_sl_to_vl;
      return fabric::mapped_lane(mapping, sl);
    }
    bool operator==(const Port&) const = default;
  };

  struct Switch {
    fabric::PortId port0 = fabric::PortId::none;
    unsigned port_count = 0;
    /// By LID, up to LinearFDBTop.
    std::vector<PortNumber> exits;
    /// For each group up to MulticastFDBTop, `masks_per_group` masks.
    std::vector<std::uint16_t> multicast;
    unsigned masks_per_group = 1;

    /// None unless the switch has such a port.
    [[nodiscard]] fabric::PortId port(PortNumber number) const {
      return raw(number) <= port_count ? static_cast<fabric::PortId>(raw(port0) + raw(number))
                                       : fabric::PortId::none;
    }
    bool operator==(const Switch&) const = default;
  };

  explicit RoutingView(const fabric::Fabric& fabric);

  const Port& operator[](fabric::PortId id) const { return ports[raw(id)]; }
  /// For each port, a number that it shares with all that cables lead to, or only working links.
  [[nodiscard]] std::vector<std::uint32_t> islands(bool by_working_links) const;
  bool operator==(const RoutingView&) const = default;

  std::vector<Port> ports;
  std::vector<Switch> switches;
};

}  // namespace ibtwin::inspect
