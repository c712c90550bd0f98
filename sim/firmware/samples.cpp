#include "sim/firmware/samples.hpp"

namespace ibtwin::firmware {
namespace {

namespace sampling = wire::samples_control;
using fabric::Counter;
using fabric::Settings;
using wire::PmaData;
using wire::SampleStatus;
using wire::Status;

constexpr Settings::Key control_key{wire::MgmtClass::performance, wire::pma::samples_control};
constexpr Settings::Key result_key{wire::MgmtClass::performance, wire::pma::samples_result};
/// The selected counters' totals when the sample began.
constexpr Settings::Key opening_key{wire::MgmtClass::performance, wire::pma::samples_result, 1};
constexpr wire::Field<std::uint64_t> opening_total{.bit = 0, .width = 64};

/// Tick counts from 0 in steps of 4 ns.
constexpr unsigned tick_code = wire::pma::tick.count() / 4 - 1;
using wire::pma::tick;

/// The mandatory quantities, which CounterSelect numbers from 1.
constexpr std::array quantities{Counter::xmit_data, Counter::rcv_data, Counter::xmit_packets,
                                Counter::rcv_packets, Counter::xmit_wait};

std::uint64_t sampled_total(const fabric::Port& port, const PmaData& control, unsigned index) {
  const unsigned quantity = control.get(sampling::counter_select[index]);
  return quantity == 0 ? 0 : port.counters[quantities.at(quantity - 1)];
}

void describe_mechanism(PmaData& data, const fabric::Node& node) {
  constexpr unsigned bits_32 = 4;
  constexpr unsigned mandatory_quantities = 1;
  data.set(sampling::tick, tick_code);
  data.set(sampling::counter_width, bits_32);
  for (unsigned index = 0; index < sampling::counter_count; ++index) {
    data.set(sampling::counter_mask(index), mandatory_quantities);
  }
  data.set(sampling::option_mask, sampling::has_details | sampling::has_per_vl_counters |
                                      sampling::has_congestion_counters |
                                      sampling::has_per_sl_data |
                                      (node.is_switch() ? sampling::has_switch_vl_congestion : 0));
}

}  // namespace

Status Samples::control(PmaRequest& request) {
  const auto port = request.port(raw(request.data.get(wire::pma::port_select)));
  if (!port) return Status::invalid_field;
  const fabric::PortId home = request.node.first_port;
  Settings& settings = fabric_[home].settings;
  Phase& phase = phases_.try_emplace(home, fabric_, home).first->second;
  PmaData kept = settings.get(control_key);
  // Settings that were restored in the middle of a sample have no timer to end it.
  if (!phase.running()) kept.set(sampling::status, SampleStatus::done);

  if (request.is_set && kept.get(sampling::status) == SampleStatus::done) {
    for (unsigned index = 0; index < sampling::counter_count; ++index) {
      const auto select = sampling::counter_select[index];
      if (request.data.get(select) > quantities.size()) return Status::invalid_field;
      kept.copy(select, request.data);
    }
    for (const wire::Bits writable : std::initializer_list<wire::Bits>{
             sampling::opcode, sampling::start, sampling::interval, sampling::tag}) {
      kept.copy(writable, request.data);
    }
    kept.set(wire::pma::port_select, fabric_[*port].number);
    kept.set(sampling::status, SampleStatus::waiting);
    settings.set(result_key, {});
    phase.start(tick * kept.get(sampling::start));
  }
  settings.set(control_key, kept);
  if (kept == PmaData{}) kept.set(wire::pma::port_select, fabric_[*port].number);
  describe_mechanism(kept, request.node);
  request.data = kept;
  return Status::ok;
}

Status Samples::result(PmaRequest& request) {
  if (request.is_set) return Status::unsupported_attribute;
  const Settings& settings = request.fabric[request.node.first_port].settings;
  const PmaData control = settings.get(control_key);
  request.data = settings.get(result_key);
  request.data.set(wire::samples_result::tag, control.get(sampling::tag));
  request.data.set(wire::samples_result::status, control.get(sampling::status));
  return Status::ok;
}

void Samples::Phase::on_expiry() {
  Settings& settings = fabric_[home_].settings;
  PmaData control = settings.get(control_key);
  const SampleStatus status = control.get(sampling::status);
  if (status == SampleStatus::done) return;  // The node has restarted.
  const fabric::Port& port =
      fabric_[fabric_.node_of(home_).port(control.get(wire::pma::port_select))];

  const bool opens = status == SampleStatus::waiting;
  const PmaData opening = settings.get(opening_key);
  PmaData totals;
  PmaData counts;
  for (unsigned index = 0; index < sampling::counter_count; ++index) {
    const std::uint64_t total = sampled_total(port, control, index);
    totals.set(opening_total[index], total);
    counts.set(wire::samples_result::counter[index],
               std::min<std::uint64_t>(total - opening.get(opening_total[index]), UINT32_MAX));
  }
  settings.set(opens ? opening_key : result_key, opens ? totals : counts);
  control.set(sampling::status, opens ? SampleStatus::running : SampleStatus::done);
  settings.set(control_key, control);
  if (opens) start(tick * control.get(sampling::interval));
}

}  // namespace ibtwin::firmware
