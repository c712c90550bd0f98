// Between the messages that set a connection up, and what they say.
#pragma once

#include "sim/host/cm/port.hpp"
#include "sim/wire/cm.hpp"

namespace ibtwin::host::cm {

namespace msg = wire::cm;

/// Linux's choices. A time is the exponent in 4.096 us * 2^N, as the IBA gives it.
inline constexpr unsigned response_timeout = 20;
inline constexpr unsigned service_timeout = 24;
inline constexpr unsigned max_cm_retries = 15;
/// What ibv_query_device gives as local_ca_ack_delay.
inline constexpr unsigned adapter_ack_delay = 16;

/// Linux rounds 4.096 us * 2^8 down to a millisecond.
constexpr fabric::Time duration_of(unsigned exponent) {
  return std::chrono::milliseconds(std::int64_t{1} << (std::max(exponent, 8U) - 8));
}

/// The sum of an adapter's delay and twice a packet's lifetime, rounded as Linux does.
constexpr unsigned ack_timeout_for(unsigned ack_delay, unsigned lifetime) {
  const unsigned longer = std::max(ack_delay, lifetime + 1);
  const unsigned shorter = std::min(ack_delay, lifetime + 1);
  return std::min(longer + (shorter + 1 >= longer ? 1 : 0), 31U);
}

/// What one end says of itself and its QP, in a REQ or a REP.
struct Offer {
  Guid ca_guid = Guid::none;
  QpNumber qp{};
  std::uint32_t starting_psn = 0;
  std::uint8_t responder_resources = 0;
  std::uint8_t initiator_depth = 0;
  /// Only a REQ has these two.
  msg::Transport transport = msg::Transport::rc;
  std::uint8_t retry_count = 0;
  /// For the other end's QP.
  std::uint8_t rnr_retry_count = 0;
  bool has_flow_control = false;
  bool has_srq = false;
  /// For enhanced connection establishment.
  std::uint32_t vendor_id = 0;
  std::uint32_t vendor_options = 0;
};

void write_req(wire::Mad& message, const Offer& offer, const Path& path, std::uint64_t service_id);
void write_rep(wire::Mad& message, const Offer& offer);
/// The data must fit.
void write_private_data(wire::Mad& message, Bytes data);

/// Of a REQ or a REP.
Offer offer_in(const wire::Mad& message);
/// Of a REQ or a SIDR_REQ.
std::uint64_t service_id_in(const wire::Mad& request);
/// The path of a REQ, as its receiver sees it.
Path path_back(const fabric::Packet& request);

}  // namespace ibtwin::host::cm
