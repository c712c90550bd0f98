#include "sim/host/sysfs/sysfs_counters.hpp"

#include <cerrno>
#include <charconv>

#include "sim/wire/performance.hpp"

namespace ibtwin::host {
namespace {

namespace pma = wire::pma;

/// As in Linux, it asks the port's performance agent.
std::optional<std::uint64_t> query_counter(fabric::Fabric& fabric, fabric::PortId port,
                                           const wire::CounterNames& file) {
  fabric::Arrival query{.port = port, .entry = fabric[port].number};
  query.packet.envelope.source_qp = query.packet.envelope.destination_qp = QpNumber::gsi;
  wire::PmaData selection;
  selection.set(pma::port_select, fabric[port].number);
  wire::Mad& mad = query.packet.mad;
  mad = wire::make_request(wire::MgmtClass::performance, wire::Method::get, file.sysfs_attribute());
  mad.put(pma::data_offset, selection);
  const bool answered = fabric.firmware().process(query) == fabric::Firmware::Verdict::answered;
  if (!answered || mad.get(wire::mad::status) != wire::Status::ok) return std::nullopt;
  return mad.part<wire::PmaData>(pma::data_offset).get_bits(file.sysfs_field);
}

/// For how many milliseconds Linux may show old values. Ours are always fresh.
Sysfs::Entry lifespan_file(std::map<fabric::PortId, unsigned>& lifespans, fabric::PortId port) {
  constexpr unsigned initial = 10;
  constexpr unsigned longest = 10'000;
  return {.kind = Sysfs::Entry::Kind::writable_attribute,
          .read =
              [&lifespans, port] {
                const unsigned value = lifespans.contains(port) ? lifespans[port] : initial;
                return Sysfs::Contents{std::to_string(value) + '\n'};
              },
          .store =
              [&lifespans, port](std::string_view text) {
                unsigned value = longest + 1;
                std::from_chars(text.data(), text.data() + text.size(), value);
                if (value <= longest) lifespans[port] = value;
              }};
}

}  // namespace

void add_counters(const Directory& port, Kernel& kernel, const DevicePort& place) {
  fabric::Fabric& fabric = kernel.fabric();
  const fabric::PortId id = place.id;
  const HostId host = kernel.hosts().host_of(place.device->node);
  // Old kernels give this text, and exporters have had to learn it.
  const Sysfs::Contents failure = kernel.sysfs_state.with_no_pma_text.contains(host)
                                      ? Sysfs::Contents{"N/A (no PMA)\n"}
                                      : Sysfs::Contents{.error = EINVAL};
  const bool has_hardware_counters =
      fabric.node_of(id).model->driver == "mlx5" && place.has(QpNumber::gsi);
  if (has_hardware_counters)
    port.add("hw_counters/lifespan", lifespan_file(kernel.sysfs_state.lifespans, id));
  for (const wire::CounterNames& file : wire::counter_names()) {
    if (!file.sysfs.empty()) {
      port.add("counters/" + file.sysfs, {.read = [&fabric, &file, id, failure] {
                 const auto value = query_counter(fabric, id, file);
                 return value ? Sysfs::Contents{std::to_string(*value) + '\n'} : failure;
               }});
    } else if (has_hardware_counters && is_hardware_counter(file.counter)) {
      // The chip has 32 bits for each, and they wrap round.
      port.live("hw_counters/" + file.canonical(), [&fabric, &file, id] {
        return std::to_string(static_cast<std::uint32_t>(fabric[id].counters[file.counter]));
      });
    }
  }
}

}  // namespace ibtwin::host
