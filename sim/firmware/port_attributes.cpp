#include "sim/firmware/port_attributes.hpp"

#include <utility>

#include "sim/fabric/links.hpp"

namespace ibtwin::firmware {
namespace {

namespace field = wire::port_info;
using fabric::Port;
using wire::Bits;
using wire::PhysicalState;
using wire::PortState;
using wire::SmpData;
using wire::Status;

/// The value of an "enabled" field after a Set: 0 keeps it, and `all` asks for all supported.
std::optional<unsigned> enabled_mask(unsigned wanted, unsigned now, unsigned supported,
                                     unsigned all) {
  if (wanted == 0) return now;
  if (wanted == all) return supported;
  return (wanted & ~supported) == 0 ? std::optional(wanted) : std::nullopt;
}

class PortInfoSet {
 public:
  PortInfoSet(SmpRequest& request, fabric::PortId id)
      : id_(id),
        port_(request.fabric[id]),
        wanted_(request.data),
        is_end_port_(request.fabric.end_port(id) == id),
        can_suppress_traps_(request.fabric[request.fabric.end_port(id)].advertises(
            wire::capability::multicast_trap_suppression)),
        is_port0_(port_.number == PortNumber::management),
        is_base_port0_(is_port0_ &&
                       !request.node.switch_info.get(wire::switch_info::enhanced_port0)),
        knows_extended_speeds_(request.modifier_bits(31, 1) != 0) {}

  Status apply(LinkCommands& link_commands) {
    const auto rates = is_base_port0_ ? port_.enabled() : enabled_rates();
    if (!rates || !addresses_are_valid() || !link_fields_are_valid()) return Status::invalid_field;
    if (is_end_port_) copy_end_port_fields();
    if (is_base_port0_) return Status::ok;

    copy_link_fields();
    const bool rates_changed = *rates != port_.enabled();
    port_.set_enabled(*rates);
    if (rates_changed) link_commands.retry_training(id_);
    change_state(link_commands);
    return Status::ok;
  }

 private:
  [[nodiscard]] std::optional<Rates> enabled_rates() const {
    constexpr unsigned no_extended_speeds = 30;
    const auto resolve = [&](auto enabled, auto supported, unsigned wanted) {
      return enabled_mask(wanted, port_.info.get(enabled), port_.info.get(supported),
                          static_cast<unsigned>(Bits(enabled).max()));
    };
    const unsigned wanted_extended =
        knows_extended_speeds_ ? wanted_.get(field::speed_ext_enabled) : 0;
    const auto widths =
        resolve(field::width_enabled, field::width_supported, wanted_.get(field::width_enabled));
    const auto base =
        resolve(field::speed_enabled, field::speed_supported, wanted_.get(field::speed_enabled));
    const auto extended =
        wanted_extended == no_extended_speeds
            ? 0U
            : resolve(field::speed_ext_enabled, field::speed_ext_supported, wanted_extended);
    if (!widths || !base || !extended) return std::nullopt;

    Speeds speeds = wire::decode_speeds({.base = *base, .extended = *extended});
    speeds = speeds | (port_.enabled().speeds & Speeds{Speed::fdr10});
    // No tool can write "off" to XDR's own field, so it goes with NDR when that changes.
    if (*extended == port_.info.get(field::speed_ext_enabled)) {
      speeds = speeds | (port_.enabled().speeds & Speeds{Speed::xdr});
    } else if (speeds.contains(Speed::ndr)) {
      speeds = speeds | (port_.supported.speeds & Speeds{Speed::xdr});
    }
    if (speeds.empty()) return std::nullopt;
    return Rates{.widths = wire::decode_widths(*widths), .speeds = speeds};
  }

  [[nodiscard]] bool addresses_are_valid() const {
    const auto is_valid = [&](wire::Field<Lid> lid) {
      // Tools write back what they read, and some adapters start with LID 0xffff.
      return wanted_.get(lid) < Lid::first_multicast || wanted_.get(lid) == port_.info.get(lid);
    };
    return !is_end_port_ || (is_valid(field::lid) && is_valid(field::sm_lid));
  }

  [[nodiscard]] bool link_fields_are_valid() const {
    return is_base_port0_ || (may_enter(wanted_.get(field::state)) &&
                              wanted_.get(field::physical_state) <= PhysicalState::disabled &&
                              wanted_.get(field::link_down_default) <= PhysicalState::polling &&
                              wanted_.get(field::neighbor_mtu) <= port_.info.get(field::mtu_cap) &&
                              wanted_.get(field::operational_vls) <= port_.info.get(field::vl_cap));
  }

  [[nodiscard]] bool may_enter(PortState state) const {
    switch (state) {
      case PortState::no_change:
      case PortState::down: return true;
      case PortState::armed: return port_.state() == PortState::init;
      case PortState::active: return port_.state() == PortState::armed;
      default: return false;
    }
  }

  [[gnu::always_inline]] void copy(auto... fields) { (port_.info.copy(fields, wanted_), ...); }

  void copy_end_port_fields() {
    copy(field::m_key, field::gid_prefix, field::lid, field::sm_lid, field::m_key_lease,
         field::m_key_protection, field::sm_sl, field::subnet_timeout, field::init_type_reply);
    if (!is_base_port0_) copy(field::lmc);
    for (const auto counter :
         {field::m_key_violations, field::p_key_violations, field::q_key_violations}) {
      if (wanted_.get(counter) == 0) port_.info.set(counter, 0);
    }
  }

  void copy_link_fields() {
    copy(field::vl_high_limit, field::local_phy_errors, field::overrun_errors);
    if (can_suppress_traps_) copy(field::multicast_trap_suppression);
    if (!is_port0_) copy(field::vl_stall_count, field::hoq_life);
    if (!is_end_port_) {
      copy(field::enforce_inbound, field::enforce_outbound, field::filter_raw_inbound,
           field::filter_raw_outbound);
    }
    for (const Bits unless_zero : std::initializer_list<Bits>{
             field::link_down_default, field::neighbor_mtu, field::operational_vls}) {
      if (wanted_.get_bits(unless_zero) != 0) port_.info.copy(unless_zero, wanted_);
    }
  }

  void change_state(LinkCommands& link_commands) {
    const PortState state = wanted_.get(field::state);
    // Port 0 has no wire.
    const PhysicalState physical =
        is_port0_ ? PhysicalState::no_change : wanted_.get(field::physical_state);
    if (state == PortState::armed || state == PortState::active)
      port_.info.set(field::state, state);
    if (physical != PhysicalState::no_change || state == PortState::down) {
      link_commands.add(id_, physical);
    }
  }

  fabric::PortId id_;
  Port& port_;
  const SmpData& wanted_;
  bool is_end_port_;
  bool can_suppress_traps_;
  bool is_port0_;
  bool is_base_port0_;
  bool knows_extended_speeds_;
};

}  // namespace

void LinkCommands::add(fabric::PortId port, PhysicalState state) {
  commands_.emplace_back(port, state);
  if (!running()) start(fabric::Time::zero());
}

void LinkCommands::retry_training(fabric::PortId port) {
  if (fabric_[port].info.get(field::physical_state) == PhysicalState::polling) {
    add(port, PhysicalState::polling);
  }
}

void LinkCommands::on_expiry() {
  for (const auto& [port, state] : commands_) {
    if (state == PhysicalState::no_change) {
      reinitialize(fabric_, port);
    } else {
      set_physical_state(fabric_, port, state);
    }
  }
  commands_.clear();
}

Status port_info(SmpRequest& request, LinkCommands& link_commands) {
  const auto id = request.port(request.modifier_bits(0, 31));
  if (!id) return Status::invalid_field;
  Status status = Status::ok;
  if (request.is_set) status = PortInfoSet(request, *id).apply(link_commands);

  const bool reregisters =
      request.is_set && !request.node.is_switch() && request.data.get(field::client_reregister);
  if (request.is_set) request.fabric.note_port_change(*id, reregisters);
  request.data = request.fabric[*id].reported_info();
  request.data.set(field::local_port, request.entry);
  request.data.set(field::client_reregister, reregisters);
  return status;
}

Status port_info_extended(SmpRequest& request, LinkCommands& link_commands) {
  namespace extended = wire::port_info_extended;
  if (!request.node.model->features.port_info_extended) return Status::unsupported_attribute;
  const auto id = request.port(request.modifier);
  if (!id) return Status::invalid_field;
  Port& port = request.fabric[*id];
  const SmpData wanted = std::exchange(request.data, {});
  if (port.number == PortNumber::management) return Status::ok;  // It has no wire to correct.

  Status status = Status::ok;
  fabric::FecMasks enabled = port.fec.enabled;
  for (unsigned speed = 0; request.is_set && speed < extended::speed_count; ++speed) {
    const auto mask = enabled_mask(wanted.get(extended::fec_enabled(speed)), enabled[speed],
                                   fabric::supported_fec[speed], UINT16_MAX);
    if (!mask) status = Status::invalid_field;
    enabled[speed] = static_cast<std::uint16_t>(mask.value_or(0));
  }
  if (status == Status::ok && enabled != port.fec.enabled) {
    port.fec.enabled = enabled;
    link_commands.retry_training(*id);
  }
  request.data.set(extended::capability_mask, extended::has_fec_modes);
  request.data.set(extended::fec_active, port.fec.active);
  for (unsigned speed = 0; speed < extended::speed_count; ++speed) {
    request.data.set(extended::fec_supported(speed), fabric::supported_fec[speed]);
    request.data.set(extended::fec_enabled(speed), port.fec.enabled[speed]);
  }
  return status;
}

Status mellanox_port_info(SmpRequest& request, LinkCommands& link_commands) {
  namespace vendor = wire::mellanox_port_info;
  const auto id = request.port(request.modifier_bits(0, 8));
  if (!id) return Status::invalid_field;
  Port& port = request.fabric[*id];
  if (request.is_set && request.data.get(vendor::state_change_enable) != 0) {
    const Speeds wanted =
        wire::decode_speeds({.mellanox = request.data.get(vendor::speed_enabled)});
    Rates rates = port.enabled();
    rates.speeds = (rates.speeds - Speeds{Speed::fdr10}) | (wanted & port.supported.speeds);
    if (rates.speeds.empty()) return Status::invalid_field;
    port.set_enabled(rates);
    link_commands.retry_training(*id);
  }
  request.data = {};
  request.data.set(vendor::speed_supported, wire::encode(port.supported.speeds).mellanox);
  request.data.set(vendor::speed_enabled, wire::encode(port.enabled().speeds).mellanox);
  request.data.set(vendor::speed_active, wire::encode(Speeds{port.rate().speed}).mellanox);
  return Status::ok;
}

}  // namespace ibtwin::firmware
