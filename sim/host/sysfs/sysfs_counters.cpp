#include "sim/host/sysfs/sysfs_counters.hpp"

#include "sim/wire/performance.hpp"

namespace ibtwin::host {

namespace pma = wire::pma;

std::string read_counter(fabric::Fabric& fabric, fabric::PortId port,
                         const wire::CounterNames& file) {
  fabric::Arrival query{.port = port, .entry = fabric[port].number};
  query.packet.envelope.source_qp = query.packet.envelope.destination_qp = QpNumber::gsi;
  wire::PmaData selection;
  selection.set(pma::port_select, fabric[port].number);
  wire::Mad& mad = query.packet.mad;
  mad = wire::make_request(wire::MgmtClass::performance, wire::Method::get, file.sysfs_attribute());
  mad.put(pma::data_offset, selection);
  const bool answered = fabric.firmware().process(query) == fabric::Firmware::Verdict::answered;
  // Older kernels write this, and exporters have had to learn it.
  if (!answered || mad.get(wire::mad::status) != wire::Status::ok) return "N/A (no PMA)";
  return std::to_string(mad.part<wire::PmaData>(pma::data_offset).get_bits(file.sysfs_field));
}

}  // namespace ibtwin::host
