#include "ibtwin/firmware/agents.hpp"

namespace ibtwin::firmware {

using wire::MgmtClass;

Agents::Agents(fabric::Fabric& fabric) : traps_(fabric), sma_(fabric, traps_), pma_(fabric) {
  fabric.attach(*this);
}

Agents::Verdict Agents::process(fabric::Arrival& arrival) {
  wire::Mad& mad = arrival.packet.mad;
  const MgmtClass kind = mad.get(wire::mad::mgmt_class);
  if (mad.get(wire::mad::base_version) != 1 ||
      wire::is_subnet_class(kind) != arrival.packet.envelope.on_vl15()) {
    return Verdict::declined;
  }
  if (wire::is_subnet_class(kind)) return sma_.process(arrival);
  if (!wire::is_get_or_set(mad)) return Verdict::declined;
  switch (kind) {
    case MgmtClass::performance: wire::make_response(mad, pma_.process(arrival)); break;
    // Mellanox's drivers give these to the firmware too, so no program ever sees them.
    case MgmtClass::congestion:
    case MgmtClass::vendor_09:
    case MgmtClass::vendor_0a: wire::make_response(mad, wire::Status::unsupported_attribute); break;
    default: return Verdict::declined;
  }
  return Verdict::answered;
}

}  // namespace ibtwin::firmware
