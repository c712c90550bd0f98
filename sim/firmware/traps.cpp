#include "sim/firmware/traps.hpp"

#include "sim/fabric/packets/forwarding.hpp"
#include "sim/firmware/notices.hpp"

namespace ibtwin::firmware {
namespace {

using namespace std::chrono_literals;

fabric::Time repeat_interval(const fabric::Port& port) {
  // SubnetTimeOut limits the rate. The floor keeps a tiny one from taking the whole simulator.
  const fabric::Time limit =
      4096ns * (std::int64_t{1} << port.info.get(wire::port_info::subnet_timeout));
  return std::max<fabric::Time>(limit, 10ms);
}

bool has_manager(const fabric::Port& port) {
  return is_unicast(port.lid()) && is_unicast(port.info.get(wire::port_info::sm_lid));
}

/// One multicast packet with a bad P_Key would otherwise draw a trap from every port on its tree.
bool is_suppressed(const fabric::Port& port, const fabric::Incident& incident) {
  return incident.kind != fabric::Incident::Kind::bad_q_key && incident.offender != nullptr &&
         is_multicast(incident.offender->destination) &&
         port.info.get(wire::port_info::multicast_trap_suppression) != 0;
}

}  // namespace

void Traps::report(const fabric::Incident& incident) {
  if (is_suppressed(fabric_[incident.port], incident)) return;
  raise(fabric_.end_port(incident.port), notice_of(fabric_, incident));
}

void Traps::report_bad_m_key(const fabric::Arrival& arrival) {
  raise(arrival.port, bad_m_key_notice(fabric_, arrival));
}

void Traps::raise(fabric::PortId end_port, const wire::SmpData& notice) {
  const fabric::Port& port = fabric_[end_port];
  if (!has_manager(port)) return;

  const auto key = std::pair(end_port, notice.get(wire::notice::trap_number));
  Pending& pending = pending_.try_emplace(key, fabric_, end_port).first->second;
  // Otherwise a TrapRepress with a wrong M_Key would draw the next trap at once, without end.
  if (pending.running() && notice.get(wire::notice::type) == wire::NoticeType::security) return;

  wire::Mad& trap = pending.trap;
  trap = wire::make_request(wire::MgmtClass::subnet, wire::Method::trap, wire::Attribute::notice);
  trap.set(wire::mad::tid, ++last_tid_);
  trap.put(wire::smp::data_offset, notice);
  pending.start(0ns);
}

void Traps::repress(fabric::PortId port, std::uint64_t tid) {
  auto entry = pending_.lower_bound({port, wire::TrapNumber{}});
  for (; entry != pending_.end() && entry->first.first == port; ++entry) {
    if (entry->second.trap.get(wire::mad::tid) == tid) {
      pending_.erase(entry);
      return;
    }
  }
}

void Traps::Pending::on_expiry() {
  const fabric::Port& port = fabric_[port_];
  if (!has_manager(port)) return;  // A node that has restarted has forgotten its traps.
  const fabric::Envelope envelope{
      .source = port.lid(),
      .destination = port.info.get(wire::port_info::sm_lid),
      .sl = static_cast<std::uint8_t>(port.info.get(wire::port_info::sm_sl))};
  if (port.state() != wire::PortState::down) transmit(fabric_, port_, {envelope, trap});
  start(repeat_interval(port));
}

}  // namespace ibtwin::firmware
