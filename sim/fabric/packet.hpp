// A MAD with the headers that carry it across the fabric.
#pragma once

#include <cstdint>
#include <optional>

#include "sim/wire/mad.hpp"

namespace ibtwin::fabric {

/// Numbers every port of a fabric. A node's ports are consecutive.
enum class PortId : std::uint32_t { none = UINT32_MAX };

struct GlobalRoute {
  Gid source;
  Gid destination;
  std::uint32_t flow_label = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 0;
};

/// The fields of the LRH, GRH, BTH and DETH that a sender chooses.
struct Envelope {
  Lid source = Lid::none;
  Lid destination = Lid::none;
  std::uint8_t sl = 0;
  PKey p_key = PKey::full_default;
  QpNumber source_qp = QpNumber::smi;
  QpNumber destination_qp = QpNumber::smi;
  std::uint32_t q_key = 0;
  std::optional<GlobalRoute> global{};
  /// The end port that sent it. No header holds this: it is for explaining what happened.
  PortId origin = PortId::none;

  /// What QP0 sends travels on VL15, whatever its class.
  [[nodiscard]] bool on_vl15() const { return source_qp == QpNumber::smi; }
  /// From the LRH to the ICRC, in the four-byte words that the data counters count.
  [[nodiscard]] unsigned words() const { return global ? 82 : 72; }
};

struct Packet {
  Envelope envelope;
  wire::Mad mad;
  // A fault may hold a packet back and send it on, and these keep that from going on for ever.
  std::uint8_t hops = 0;
  bool is_copy = false;
};

/// A packet that an adapter's port, or a switch's port 0, has accepted.
struct Arrival {
  PortId port = PortId::none;
  /// The port by which it came into the node.
  PortNumber entry{};
  std::uint16_t p_key_index = 0;
  Packet packet;
  /// A directed SMP of no hops. It comes from the node's own host, and never touches the link.
  bool is_local = false;
};

}  // namespace ibtwin::fabric
