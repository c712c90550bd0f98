// What a capture or a trace is told about every packet.
#pragma once

#include "sim/fabric/packet.hpp"

namespace ibtwin::fabric {

struct Burst;

/// Why a packet went no further, from the sender's adapter to the receiver's kernel.
enum class Loss : std::uint8_t {
  unused_p_key_index,
  ethernet,
  link_down,
  port_not_active,
  sl_unmapped,
  too_long,
  no_route,
  routed_back,
  forwarding_loop,
  multicast,
  no_such_port,
  not_a_switch,
  bad_hop_pointer,
  fault,
  wrong_lid,
  wrong_gid,
  wrong_qp,
  p_key,
  q_key,
  m_key,
  cc_key,
  firmware_queue_full,
  malformed,
  nobody_registered,
  no_request,
  rmpp_invalid,
  rmpp_stray,
  queue_full,
};

/// It is called in the middle of a packet's way, and must change nothing in the fabric.
class Observer {
 public:
  virtual ~Observer() = default;

  /// The packet is about to leave the end port that its envelope names as the origin.
  virtual void on_send(const Packet& packet) = 0;
  virtual void on_crossing(PortId exit, unsigned lane, const Packet& packet) = 0;
  virtual void on_send(const Burst& /*burst*/) {}
  virtual void on_crossing(PortId /*exit*/, unsigned /*lane*/, const Burst& /*burst*/) {}
  virtual void on_loss(PortId at, Loss reason, const Packet& packet) = 0;
  /// An end port has taken it. Its firmware or its host may yet refuse it.
  virtual void on_arrival(const Arrival& arrival) = 0;
  virtual void on_refusal(const Arrival& arrival, Loss reason) = 0;
  /// A kernel has put an RMPP message of `length` bytes together.
  virtual void on_reassembly(const Arrival& first, std::uint32_t segments, std::size_t length) = 0;
  /// A kernel has given up on what a program sent.
  virtual void on_timeout(const Packet& sent) = 0;
};

}  // namespace ibtwin::fabric
