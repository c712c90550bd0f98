// A copy of all that decides where data packets go, so that a long check sees one moment.
#pragma once

#include <vector>

#include "sim/fabric/packets/next_hop.hpp"

namespace ibtwin::inspect {

/// Where and why packets are lost.
struct Obstacle {
  enum class Cause : std::uint8_t {
    none,
    down,
    inactive,
    no_lid,
    no_entry,
    misdelivered,
    loop,
    no_lane
  };

  Cause cause = Cause::none;
  fabric::PortId at = fabric::PortId::none;

  auto operator<=>(const Obstacle&) const = default;
};

struct RoutingView {
  static constexpr std::uint32_t no_switch = UINT32_MAX;

  struct Port {
    fabric::PortId peer = fabric::PortId::none;
    /// Its node's place in `switches`.
    std::uint32_t owner = no_switch;
    /// The same for its peer.
    std::uint32_t next_switch = no_switch;
    PortNumber number{};
    PortNumber peer_number{};
    wire::PortState state = wire::PortState::down;
    wire::PortState peer_state = wire::PortState::down;
    Lid lid = Lid::none;
    std::uint8_t lmc = 0;
    /// How many data VLs are operational.
    std::uint8_t lanes = 1;
    std::vector<fabric::SlToVl> sl_to_vl;

    [[nodiscard]] bool is_active() const { return state == wire::PortState::active; }
    [[nodiscard]] fabric::SlToVl mapping(PortNumber entry) const {
      return raw(entry) < sl_to_vl.size() ? sl_to_vl[raw(entry)] : fabric::initial_sl_to_vl(lanes);
    }
    /// The VL on which a packet leaves by this port.
    [[nodiscard]] unsigned lane(PortNumber entry, unsigned sl) const {
      return fabric::mapped_lane(mapping(entry), sl);
    }
    [[nodiscard]] fabric::Barrier barrier(unsigned lane) const {
      return fabric::link_barrier(state, lane, lanes, peer_state);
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
  };

  explicit RoutingView(const fabric::Fabric& fabric);

  const Port& operator[](fabric::PortId id) const { return ports[raw(id)]; }
  /// The port by which an end port's packets come into the first node that looks at them.
  [[nodiscard]] fabric::PortId entry_of(fabric::PortId end) const {
    return (*this)[end].owner == no_switch ? (*this)[end].peer : end;
  }
  [[nodiscard]] std::uint32_t switch_at(fabric::PortId end) const {
    return (*this)[entry_of(end)].owner;
  }
  /// What stops packets on every lane.
  [[nodiscard]] Obstacle on_link(fabric::PortId exit) const {
    const fabric::Barrier barrier = (*this)[exit].barrier(0);
    if (barrier == fabric::Barrier::none) return {};
    return not_active(barrier == fabric::Barrier::sender_not_active ? exit : (*this)[exit].peer);
  }
  /// What keeps an end port from sending and receiving.
  [[nodiscard]] Obstacle at_end_port(fabric::PortId id) const;
  /// For each port, a number that it shares with all that cables lead to, or only working links.
  [[nodiscard]] std::vector<std::uint32_t> islands(bool by_working_links) const;
  /// Whether the fabric is still as it was when this was copied.
  [[nodiscard]] bool shows(const fabric::Fabric& fabric) const;

  std::vector<Port> ports;
  std::vector<Switch> switches;

 private:
  [[nodiscard]] Obstacle not_active(fabric::PortId id) const;
};

}  // namespace ibtwin::inspect
