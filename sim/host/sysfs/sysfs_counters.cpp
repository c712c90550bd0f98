#include "sim/host/sysfs/sysfs_counters.hpp"

#include "sim/wire/performance.hpp"

namespace ibtwin::host {

namespace pma = wire::pma;

std::span<const CounterFile> counter_files() {
  namespace basic = wire::port_counters;
  namespace wide = wire::port_counters_extended;
  static constexpr auto files = std::to_array<CounterFile>({
      {"symbol_error", pma::port_counters, basic::symbol_errors},
      {"link_error_recovery", pma::port_counters, basic::link_error_recovery},
      {"link_downed", pma::port_counters, basic::link_downed},
      {"port_rcv_errors", pma::port_counters, basic::rcv_errors},
      {"port_rcv_remote_physical_errors", pma::port_counters, basic::rcv_remote_physical_errors},
      {"port_rcv_switch_relay_errors", pma::port_counters, basic::rcv_switch_relay_errors},
      {"port_xmit_discards", pma::port_counters, basic::xmit_discards},
      {"port_xmit_constraint_errors", pma::port_counters, basic::xmit_constraint_errors},
      {"port_rcv_constraint_errors", pma::port_counters, basic::rcv_constraint_errors},
      {"local_link_integrity_errors", pma::port_counters, basic::local_link_integrity_errors},
      {"excessive_buffer_overrun_errors", pma::port_counters, basic::excessive_buffer_overruns},
      {"VL15_dropped", pma::port_counters, basic::vl15_dropped},
      {"port_xmit_wait", pma::port_counters, basic::xmit_wait},
      {"port_xmit_data", pma::port_counters_extended, wide::xmit_data},
      {"port_rcv_data", pma::port_counters_extended, wide::rcv_data},
      {"port_xmit_packets", pma::port_counters_extended, wide::xmit_packets},
      {"port_rcv_packets", pma::port_counters_extended, wide::rcv_packets},
      {"unicast_xmit_packets", pma::port_counters_extended, wide::unicast_xmit_packets},
      {"unicast_rcv_packets", pma::port_counters_extended, wide::unicast_rcv_packets},
      {"multicast_xmit_packets", pma::port_counters_extended, wide::multicast_xmit_packets},
      {"multicast_rcv_packets", pma::port_counters_extended, wide::multicast_rcv_packets},
  });
  return files;
}

std::string read_counter(fabric::Fabric& fabric, fabric::PortId port, const CounterFile& file) {
  fabric::Arrival query{.port = port, .entry = fabric[port].number};
  query.packet.envelope.source_qp = query.packet.envelope.destination_qp = QpNumber::gsi;
  wire::PmaData selection;
  selection.set(pma::port_select, fabric[port].number);
  wire::Mad& mad = query.packet.mad;
  mad = wire::make_request(wire::MgmtClass::performance, wire::Method::get, file.attribute);
  mad.put(pma::data_offset, selection);
  const bool answered = fabric.firmware().process(query) == fabric::Firmware::Verdict::answered;
  // Older kernels write this, and exporters have had to learn it.
  if (!answered || mad.get(wire::mad::status) != wire::Status::ok) return "N/A (no PMA)";
  return std::to_string(mad.part<wire::PmaData>(pma::data_offset).get_bits(file.place));
}

}  // namespace ibtwin::host
