#include "sim/firmware/m_key.hpp"

#include "sim/fabric/observer.hpp"
#include "sim/fabric/packets/keys.hpp"

namespace ibtwin::firmware {

Access MKeyGuard::check(const fabric::Arrival& arrival) {
  namespace port_info = wire::port_info;
  fabric::Port& port = fabric_[arrival.port];
  const wire::Mad& smp = arrival.packet.mad;
  const std::uint64_t key = port.info.get(port_info::m_key);
  if (key == 0) return Access::full;
  if (smp.get(wire::smp::m_key) == key) {
    leases_.erase(arrival.port);
    return Access::full;
  }
  const unsigned protection = port.info.get(port_info::m_key_protection);
  if (smp.get(wire::mad::method) == wire::Method::get && protection < 2) {
    return protection == 0 ? Access::full : Access::without_m_key;
  }

  fabric::count_violation(port, port_info::m_key_violations);
  traps_.report_bad_m_key(arrival);
  const std::chrono::seconds period(port.info.get(port_info::m_key_lease));
  Lease& lease = leases_.try_emplace(arrival.port, fabric_, arrival.port).first->second;
  if (period.count() > 0 && !lease.running()) lease.start(period);
  fabric_.refuse(arrival, fabric::Loss::m_key);
  return Access::refused;
}

}  // namespace ibtwin::firmware
