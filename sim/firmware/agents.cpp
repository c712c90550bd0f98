#include "sim/firmware/agents.hpp"

#include "sim/firmware/congestion.hpp"
#include "sim/firmware/vendor.hpp"

namespace ibtwin::firmware {

using wire::MgmtClass;

bool is_for_firmware(const fabric::Packet& packet) {
  const wire::Mad& mad = packet.mad;
  const MgmtClass kind = mad.get(wire::mad::mgmt_class);
  if (mad.get(wire::mad::base_version) != 1 ||
      wire::is_subnet_class(kind) != packet.envelope.on_vl15()) {
    return false;
  }
  if (wire::is_subnet_class(kind)) {
    const bool is_repress = mad.get(wire::mad::method) == wire::Method::trap_repress;
    return (wire::is_get_or_set(mad) || is_repress) &&
           mad.get(wire::mad::attribute) != wire::smp::sm_info;
  }
  // Mellanox's drivers give all four to the firmware, so no program ever sees them.
  const bool is_ours = kind == MgmtClass::performance || kind == MgmtClass::congestion ||
                       kind == MgmtClass::vendor_09 || kind == MgmtClass::vendor_0a;
  return is_ours && wire::is_get_or_set(mad);
}

Agents::Agents(fabric::Fabric& fabric)
    : fabric_(fabric), traps_(fabric), sma_(fabric, traps_), pma_(fabric) {
  fabric.attach(*this);
}

Agents::Verdict Agents::process(fabric::Arrival& arrival) {
  if (!is_for_firmware(arrival.packet)) return Verdict::declined;
  wire::Mad& mad = arrival.packet.mad;
  const MgmtClass kind = mad.get(wire::mad::mgmt_class);
  if (wire::is_subnet_class(kind)) return sma_.process(arrival);

  wire::Status status = wire::Status::unsupported_attribute;
  if (!is_omitted(fabric_.node_of(arrival.port), mad)) {
    if (kind == MgmtClass::congestion) return process_congestion(fabric_, arrival);
    if (kind == MgmtClass::performance) status = pma_.process(arrival);
    if (kind == MgmtClass::vendor_0a) status = process_vendor(fabric_, arrival);
  }
  wire::make_response(mad, status);
  return Verdict::answered;
}

}  // namespace ibtwin::firmware
