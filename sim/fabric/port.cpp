#include "sim/fabric/port.hpp"

namespace ibtwin::fabric {

namespace port_info = wire::port_info;

PortTables::PortTables() {
  p_keys.set(0, PKey::full_default);
  constexpr unsigned weight = 4;
  for (unsigned lane = 0; lane < vl_arbitration_entries; ++lane) {
    const auto entry = wire::table::arbitration_entry[lane];
    high_priority.set(entry, lane << 8U | (lane == 0 ? weight : 0));
    low_priority.set(entry, lane << 8U | (lane == 0 ? 0 : weight));
  }
}

std::uint64_t Port::since_reset(wire::Attribute attribute, Counter counter) const {
  for (const Baseline& baseline : baselines) {
    if (baseline.attribute == attribute && baseline.counter == counter) {
      return counters[counter] - baseline.total;
    }
  }
  return counters[counter];
}

void Port::force_counter(Counter counter, std::uint64_t value) {
  counters.add(counter, value - counters[counter]);
  std::erase_if(baselines, [&](const Baseline& baseline) { return baseline.counter == counter; });
}

void Port::reset_counter(wire::Attribute attribute, Counter counter) {
  std::erase_if(baselines, [&](const Baseline& baseline) {
    return baseline.attribute == attribute && baseline.counter == counter;
  });
  if (counters[counter] != 0) baselines.push_back({attribute, counter, counters[counter]});
}

wire::SmpData Port::info_without_link() const {
  using namespace port_info;
  wire::SmpData shown = info;
  for (const wire::Bits field : std::initializer_list<wire::Bits>{
           port_info::state, port_info::physical_state, link_down_default, width_active,
           width_enabled, width_supported, speed_active, speed_enabled, speed_supported, mtu_cap,
           neighbor_mtu, vl_cap, operational_vls, vl_arbitration_high_cap, vl_arbitration_low_cap,
           local_phy_errors, overrun_errors}) {
    shown.set_bits(field, 0);
  }
  return shown;
}

void Port::set_sl_to_vl(PortNumber entry, SlToVl mapping) {
  Table<SlToVl>& table = writable_tables().sl_to_vl;
  const std::size_t programmed = std::min<std::size_t>(table.written().size(), raw(entry));
  const std::span<SlToVl> mappings = table.first(raw(entry) + 1U);
  std::ranges::fill(mappings.subspan(programmed), initial_sl_to_vl(data_lanes()));
  mappings.back() = mapping;
}

bool Port::shows_sm() const { return advertises(wire::capability::is_sm); }

void Port::show_sm(bool is_sm) {
  const std::uint32_t others = info.get(port_info::capability_mask) & ~wire::capability::is_sm;
  info.set(port_info::capability_mask, is_sm ? others | wire::capability::is_sm : others);
}

Gid Port::gid(unsigned index) const {
  return {.prefix = info.get(port_info::gid_prefix),
          .guid = index == 0 ? guid : tables().alias_guids[index]};
}

std::optional<unsigned> Port::gid_index(const Gid& wanted) const {
  constexpr Guid well_known_sa{0x0200'0000'0000'0002};
  if (wanted.guid == well_known_sa) return 0;
  const bool right_prefix =
      wanted.prefix == info.get(port_info::gid_prefix) || wanted.prefix == default_subnet_prefix;
  if (!right_prefix || wanted.guid == Guid::none) return std::nullopt;
  for (unsigned index = 0; index < info.get(port_info::guid_cap); ++index) {
    if (gid(index).guid == wanted.guid) return index;
  }
  return std::nullopt;
}

void Port::set_supported(Rates rates) {
  supported = rates;
  const wire::SpeedMasks speeds = wire::encode(rates.speeds);
  info.set(port_info::width_supported, wire::encode(rates.widths));
  info.set(port_info::speed_supported, speeds.base);
  info.set(port_info::speed_ext_supported, speeds.extended);
  info.set(port_info::speed_ext2_supported, speeds.extended2);
}

void Port::set_enabled(Rates rates) {
  enabled_ = rates;
  const wire::SpeedMasks speeds = wire::encode(rates.speeds);
  info.set(port_info::width_enabled, wire::encode(rates.widths));
  info.set(port_info::speed_enabled, speeds.base);
  info.set(port_info::speed_ext_enabled, speeds.extended);
  info.set(port_info::speed_ext2_enabled, speeds.extended2);
}

void Port::set_rate(Rate rate) {
  rate_ = rate;
  // A field that is too old for the speed shows the highest one it has, for older software.
  const auto shown_as = [&](Speed highest) {
    return wire::encode(Speeds{std::min(rate.speed, highest)});
  };
  info.set(port_info::width_active, wire::encode(Widths{rate.width}));
  info.set(port_info::speed_active, shown_as(Speed::qdr).base);
  info.set(port_info::speed_ext_active, shown_as(Speed::ndr).extended);
  info.set(port_info::speed_ext2_active, shown_as(Speed::xdr).extended2);
}

const PortTables& Port::tables() const {
  static const PortTables initial;
  return tables_ ? *tables_ : initial;
}

PortTables& Port::writable_tables() {
  if (!tables_) tables_ = std::make_unique<PortTables>();
  return *tables_;
}

}  // namespace ibtwin::fabric
