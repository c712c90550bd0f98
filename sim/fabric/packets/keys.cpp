#include "sim/fabric/packets/keys.hpp"

#include "sim/fabric/observer.hpp"

namespace ibtwin::fabric {
namespace {

namespace port_info = wire::port_info;

/// The port's entry for the key's partition; a full membership if it has both kinds.
std::optional<std::uint16_t> membership(const Port& port, PKey key) {
  if (partition_of(key) == 0) return std::nullopt;
  const auto table = port.tables().p_keys.written();
  std::optional<std::uint16_t> limited;
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (partition_of(table[index]) != partition_of(key)) continue;
    if (is_full_member(table[index])) return static_cast<std::uint16_t>(index);
    if (!limited) limited = static_cast<std::uint16_t>(index);
  }
  return limited;
}

bool refuse_at_switch(Fabric& fabric, PortId port, const Envelope& envelope, Counter counter,
                      std::uint32_t packets) {
  fabric[port].counters.add(counter, packets);
  fabric.firmware().report(
      {.kind = Incident::Kind::bad_p_key_at_switch, .port = port, .offender = &envelope});
  return false;
}

}  // namespace

std::optional<std::uint16_t> matching_entry(const Port& port, PKey key) {
  const auto index = membership(port, key);
  if (index && !is_full_member(key) && !is_full_member(port.tables().p_keys[*index])) {
    return std::nullopt;
  }
  return index;
}

bool passes_inbound(const Port& port, PKey key) {
  if (!port.info.get(port_info::enforce_inbound)) return true;
  // The table holds the neighbour's memberships, and a limited member may not pose as a full one.
  const auto index = membership(port, key);
  return index && (is_full_member(port.tables().p_keys[*index]) || !is_full_member(key));
}

bool passes_outbound(const Port& port, PKey key) {
  return !port.info.get(port_info::enforce_outbound) || matching_entry(port, key);
}

void count_violation(Port& port, wire::Field<unsigned> counter) {
  const unsigned count = port.info.get(counter);
  if (count < wire::Bits(counter).max()) port.info.set(counter, count + 1);
}

void report_bad_key(Fabric& fabric, PortId port, Loss which, const Envelope& envelope) {
  const bool is_q_key = which == Loss::q_key;
  count_violation(fabric[port],
                  is_q_key ? port_info::q_key_violations : port_info::p_key_violations);
  fabric.firmware().report(
      {.kind = is_q_key ? Incident::Kind::bad_q_key : Incident::Kind::bad_p_key,
       .port = port,
       .offender = &envelope});
}

std::optional<std::uint16_t> admit_to_qp1(Fabric& fabric, PortId port, const Packet& packet) {
  const Envelope& envelope = packet.envelope;
  const auto index = matching_entry(fabric[port], envelope.p_key);
  if (index && envelope.q_key == gsi_q_key) return index;
  report_bad_key(fabric, port, index ? Loss::q_key : Loss::p_key, envelope);
  fabric.lose(port, index ? Loss::q_key : Loss::p_key, packet);
  return std::nullopt;
}

bool may_enter_switch(Fabric& fabric, PortId port, const Envelope& envelope,
                      std::uint32_t packets) {
  return passes_inbound(fabric[port], envelope.p_key) ||
         refuse_at_switch(fabric, port, envelope, Counter::rcv_constraint_errors, packets);
}

bool may_leave_switch(Fabric& fabric, PortId port, const Envelope& envelope,
                      std::uint32_t packets) {
  return passes_outbound(fabric[port], envelope.p_key) ||
         refuse_at_switch(fabric, port, envelope, Counter::xmit_constraint_errors, packets);
}

}  // namespace ibtwin::fabric
