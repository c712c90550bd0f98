#include "sim/firmware/vendor.hpp"

#include "sim/firmware/request.hpp"
#include "sim/wire/vendor.hpp"

namespace ibtwin::firmware {
namespace {

using fabric::Settings;
using wire::Status;
using VendorRequest = Request<wire::VendorData>;

constexpr unsigned decimal_digits(unsigned number) {
  unsigned digits = 0;
  for (unsigned shift = 0; number != 0; number /= 10, shift += 4) digits |= number % 10 << shift;
  return digits;
}

Status general_info(VendorRequest& request) {
  namespace field = wire::general_info;
  if (request.is_set) return Status::unsupported_attribute;
  const fabric::Node& node = request.node;
  const topology::DeviceModel& model = *node.model;
  const auto uptime =
      std::chrono::duration_cast<std::chrono::seconds>(request.fabric.clock().now() - node.started);
  wire::VendorData& data = request.data = {};
  data.set(field::revision, node.info.get(wire::node_info::revision));
  data.set(field::device_id, node.info.get(wire::node_info::device_id));
  data.set(field::uptime, static_cast<std::uint32_t>(uptime.count()));

  const std::array version{model.firmware.major, model.firmware.minor, model.firmware.patch};
  // Chips whose versions outgrew a byte leave the old fields zero.
  const bool fits = std::ranges::max(version) <= UINT8_MAX;
  for (unsigned index = 0; index < version.size(); ++index) {
    data.set(field::narrow_version[index], fits ? version[index] : 0);
    data.set(field::wide_version[index], version[index]);
  }
  data.set(field::year, decimal_digits(model.firmware_date.year));
  data.set(field::month, decimal_digits(model.firmware_date.month));
  data.set(field::day, decimal_digits(model.firmware_date.day));
  unsigned place = 0;
  for (const char letter : model.board_id.substr(0, field::board_id_size)) {
    data.set(field::board_id[place++], letter);
  }
  return Status::ok;
}

/// InfiniScale III has no PortXmitWait in its PMA, but a register for it in each port's page.
std::optional<std::uint32_t> xmit_wait_register(const VendorRequest& request,
                                                std::uint32_t address) {
  constexpr std::uint32_t first_register = 0x10'113c;
  constexpr std::uint32_t page_size = 0x1000;
  // The ports that vendstat takes the pages for.
  constexpr std::array<unsigned, 24> ports{4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                           16, 17, 18, 19, 21, 22, 23, 24, 1,  2,  3,  4};
  const std::uint32_t offset = address - first_register;
  if (!request.node.model->features.xmit_wait_in_config_space || offset % page_size != 0 ||
      offset / page_size >= ports.size()) {
    return std::nullopt;
  }
  const auto port = request.port(ports[offset / page_size]);
  const std::uint64_t ticks = port ? request.fabric[*port].counters[fabric::Counter::xmit_wait] : 0;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(ticks, UINT32_MAX));
}

/// Plain memory: a word reads as it was written, and changes nothing else.
Status config_space(VendorRequest& request) {
  namespace field = wire::config_space;
  constexpr std::size_t max_settings = 1024;
  const unsigned count = request.modifier_bits(16, 6);
  Settings& settings = request.fabric[request.node.first_port].settings;
  if (request.modifier_bits(22, 2) != field::masked_mode || count > field::max_records ||
      (request.is_set && settings.entries.size() >= max_settings)) {
    return Status::invalid_field;
  }
  for (unsigned record = 0; record < count; ++record) {
    const std::uint32_t address = request.data.get(field::address(record));
    const Settings::Key key{wire::MgmtClass::vendor_0a, wire::vendor::config_space, address};
    Settings::Data kept = settings.get(key);
    if (request.is_set) {
      const std::uint32_t mask = request.data.get(field::mask(record));
      kept.set(field::word,
               (kept.get(field::word) & ~mask) | (request.data.get(field::value(record)) & mask));
      settings.set(key, kept);
    }
    request.data.set(field::value(record),
                     xmit_wait_register(request, address).value_or(kept.get(field::word)));
  }
  return Status::ok;
}

/// The choices that vendstat knows for each of the two groups.
constexpr std::array<std::uint32_t, 2> group_choices{0x0007, 0x0106};

Status counter_group_info(VendorRequest& request) {
  namespace field = wire::counter_group;
  if (request.is_set) return Status::unsupported_attribute;
  if (!request.port(request.modifier)) return Status::invalid_field;
  request.data = {};
  request.data.set(field::count, group_choices.size());
  for (unsigned group = 0; group < group_choices.size(); ++group) {
    request.data.set(field::choices[group], group_choices[group]);
  }
  return Status::ok;
}

/// The choice is kept, but every SL is counted whatever it is.
Status counter_group_config(VendorRequest& request) {
  namespace field = wire::counter_group;
  const auto port = request.port(request.modifier);
  if (!port) return Status::invalid_field;
  Settings& settings = request.fabric[*port].settings;
  const Settings::Key key{wire::MgmtClass::vendor_0a, wire::vendor::counter_group_config};
  Settings::Data kept = settings.get(key);
  for (unsigned group = 0; request.is_set && group < group_choices.size(); ++group) {
    const std::uint32_t choice = request.data.get(field::choices[group]);
    if (choice >= 32 || (group_choices[group] >> choice & 1U) == 0) return Status::invalid_field;
    kept.set(field::choices[group], choice);
  }
  settings.set(key, kept);
  request.data = {};
  request.data.put(0, kept);
  return Status::ok;
}

Status dispatch_vendor(VendorRequest& request) {
  switch (raw(request.attribute)) {
    case raw(wire::Attribute::class_port_info): return class_port_info(request, 1);
    case raw(wire::vendor::general_info): return general_info(request);
    case raw(wire::vendor::config_space): return config_space(request);
    case raw(wire::vendor::counter_group_info): return counter_group_info(request);
    case raw(wire::vendor::counter_group_config): return counter_group_config(request);
    default: return Status::unsupported_attribute;
  }
}

}  // namespace

Status process_vendor(fabric::Fabric& fabric, fabric::Arrival& arrival) {
  VendorRequest request(fabric, arrival, wire::vendor::data_offset);
  if (!request.node.model->features.vendor_class) return Status::unsupported_attribute;
  if (arrival.packet.mad.get(wire::mad::class_version) != 1) return Status::bad_version;
  const Status status = dispatch_vendor(request);
  arrival.packet.mad.put(wire::vendor::data_offset, request.data);
  return status;
}

}  // namespace ibtwin::firmware
