// The packets of queue pairs other than QP0 and QP1.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "sim/fabric/packet.hpp"
#include "sim/wire/packet_headers.hpp"

namespace ibtwin::fabric {

/// Consecutive packets of one message. They cross the fabric together and share one fate, which
/// costs far less than moving each by itself. Counters and captures still see every packet.
struct Burst {
  /// A longer message takes several bursts, so that other work gets its turn in between.
  static constexpr std::uint32_t max_payload = 256 * 1024;

  Envelope envelope;
  /// With the PSN of the first packet.
  wire::TransportHeaders headers;
  /// Whether the message starts here, and whether it ends here.
  wire::Position position;
  /// Every packet but the last has this much payload.
  std::uint32_t mtu = 256;
  /// The sender's, and only valid until transmit() returns.
  std::span<const std::uint8_t> payload;

  /// The QP whose work request this is or answers. No header holds it: it is for explaining losses.
  PortId requester_port = PortId::none;
  QpNumber requester{};
  // A fault may hold a burst back and send it on, and these keep that from going on for ever.
  std::uint8_t hops = 0;
  bool is_copy = false;

  [[nodiscard]] std::uint32_t packets() const { return packets_for(payload.size(), mtu); }
  [[nodiscard]] wire::Position position_of(std::uint32_t packet) const {
    return {.is_first = position.is_first && packet == 0,
            .is_last = position.is_last && packet + 1 == packets()};
  }
  [[nodiscard]] std::span<const std::uint8_t> payload_of(std::uint32_t packet) const {
    const auto rest = payload.subspan(std::size_t{packet} * mtu);
    return rest.first(std::min<std::size_t>(rest.size(), mtu));
  }
  /// From the LRH to the ICRC, in the four-byte words that the data counters count.
  [[nodiscard]] std::uint32_t words_of(std::uint32_t packet) const;
  [[nodiscard]] std::uint32_t words() const;

  /// An empty message still takes one.
  static constexpr std::uint32_t packets_for(std::uint64_t length, std::uint32_t mtu) {
    return length <= mtu ? 1 : static_cast<std::uint32_t>((length + mtu - 1) / mtu);
  }
};

/// For a packet of that many words.
wire::grh::Header global_header(const GlobalRoute& route, std::uint32_t words);

}  // namespace ibtwin::fabric
