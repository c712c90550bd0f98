#include "sim/firmware/congestion.hpp"

#include "sim/fabric/observer.hpp"
#include "sim/firmware/request.hpp"
#include "sim/wire/congestion.hpp"

namespace ibtwin::firmware {
namespace {

namespace congestion = wire::congestion;
namespace key_info = wire::congestion_key_info;
using wire::CongestionData;
using wire::Status;

/// 128 entries, which is also as many as OpenSM can be given.
constexpr unsigned control_table_blocks = 2;

/// Beside CongestionKeyInfo: the moment in nanoseconds at which its lease ends, if one runs.
constexpr unsigned lease_index = 1;
constexpr wire::Field<std::int64_t> lease_end{.bit = 0, .width = 64};

class CongestionAgent {
 public:
  CongestionAgent(fabric::Fabric& fabric, fabric::Arrival& arrival)
      : mad_(arrival.packet.mad),
        request_(fabric, arrival, congestion::data_offset),
        settings_(fabric[arrival.port].settings),
        now_(fabric.clock().now()) {}

  /// The rules are the M_Key's, with one level of protection.
  bool admit() {
    end_lease_if_due();
    CongestionData info = load(congestion::key_info);
    if (info.get(key_info::key) == 0 || info.get(key_info::key) == mad_.get(congestion::key)) {
      store(congestion::key_info, {}, lease_index);
      return true;
    }
    const bool is_public = request_.attribute == wire::Attribute::class_port_info;
    if (!request_.is_set && (is_public || !info.get(key_info::protect))) return true;

    info.set(key_info::violations, std::min(info.get(key_info::violations) + 1, 0xffffU));
    store(congestion::key_info, info);
    start_lease(std::chrono::seconds(info.get(key_info::lease)));
    return false;
  }

  Status answer() {
    if (request_.attribute == congestion::log) return read_log();
    const Status status = dispatch();
    mad_.put(congestion::data_offset, request_.data);
    return status;
  }

 private:
  [[nodiscard]] CongestionData load(wire::Attribute attribute, unsigned index = 0) const {
    return settings_.get({wire::MgmtClass::congestion, attribute, index});
  }

  void store(wire::Attribute attribute, const CongestionData& data, unsigned index = 0) {
    settings_.set({wire::MgmtClass::congestion, attribute, index}, data);
  }

  /// Ends a Get or Set whose attribute now reads as `data`.
  Status keep(const CongestionData& data, unsigned index = 0) {
    if (request_.is_set) store(request_.attribute, data, index);
    request_.data = data;
    return Status::ok;
  }

  void start_lease(fabric::Time period) {
    CongestionData lease = load(congestion::key_info, lease_index);
    if (period.count() == 0 || lease.get(lease_end) != 0) return;
    lease.set(lease_end, (now_ + period).count());
    store(congestion::key_info, lease, lease_index);
  }

  void end_lease_if_due() {
    const fabric::Time end(load(congestion::key_info, lease_index).get(lease_end));
    if (end.count() == 0 || now_ < end) return;
    CongestionData info = load(congestion::key_info);
    info.set(key_info::protect, false);
    store(congestion::key_info, info);
    store(congestion::key_info, {}, lease_index);
  }

  [[nodiscard]] std::uint32_t time_stamp() const {
    return static_cast<std::uint32_t>((now_ - request_.node.started).count() / 1024);
  }

  Status dispatch() {
    const bool is_switch = request_.node.is_switch();
    constexpr Status lacking = Status::unsupported_attribute;
    switch (raw(request_.attribute)) {
      case raw(wire::Attribute::class_port_info):
        return class_port_info(request_, congestion::class_version);
      case raw(congestion::info): return read_info();
      case raw(congestion::time_stamp): return read_time_stamp();
      case raw(congestion::key_info): return key();
      case raw(congestion::switch_setting): return is_switch ? switch_setting() : lacking;
      case raw(congestion::switch_port_setting): return is_switch ? port_setting() : lacking;
      case raw(congestion::adapter_setting): return is_switch ? lacking : adapter_setting();
      case raw(congestion::control_table): return is_switch ? lacking : control_table();
      default: return lacking;
    }
  }

  Status read_info() {
    namespace field = wire::congestion_info;
    if (request_.is_set) return Status::unsupported_attribute;
    const bool is_switch = request_.node.is_switch();
    request_.data = {};
    request_.data.set(field::capabilities, is_switch ? field::has_credit_starvation : 0);
    request_.data.set(field::table_blocks, is_switch ? 0 : control_table_blocks);
    return Status::ok;
  }

  Status read_time_stamp() {
    if (request_.is_set) return Status::unsupported_attribute;
    request_.data = {};
    request_.data.set(wire::congestion_time::stamp, time_stamp());
    return Status::ok;
  }

  Status read_log() {
    namespace field = wire::congestion_log;
    if (request_.is_set) return Status::unsupported_attribute;
    const bool is_switch = request_.node.is_switch();
    wire::CongestionLogData log;
    log.set(field::type, is_switch ? field::Type::switch_log : field::Type::adapter_log);
    log.set(is_switch ? field::switch_time_stamp : field::adapter_time_stamp, time_stamp());
    mad_.put(congestion::log_offset, log);
    return Status::ok;
  }

  Status key() {
    CongestionData kept = load(congestion::key_info);
    if (!request_.is_set) return keep(kept);
    kept.copy(key_info::key, request_.data);
    kept.copy(key_info::protect, request_.data);
    kept.copy(key_info::lease, request_.data);
    if (request_.data.get(key_info::violations) == 0) kept.set(key_info::violations, 0);
    return keep(kept);
  }

  Status switch_setting() {
    namespace field = wire::switch_congestion;
    CongestionData kept = load(congestion::switch_setting);
    if (!request_.is_set) return keep(kept);
    const auto copy_if = [&](unsigned bit, wire::Bits part) {
      if ((request_.data.get(field::control_map) >> bit & 1U) != 0) kept.copy(part, request_.data);
    };
    kept.copy(field::control_map, request_.data);
    for (unsigned word = 0; word < field::mask_words; ++word) {
      copy_if(0, field::victim_mask[word]);
      copy_if(1, field::credit_mask[word]);
    }
    copy_if(2, field::threshold);
    copy_if(2, field::packet_size);
    copy_if(3, field::starvation_threshold);
    copy_if(3, field::starvation_return_delay);
    copy_if(4, field::marking_rate);
    return keep(kept);
  }

  Status port_setting() {
    namespace field = wire::switch_port_congestion;
    const unsigned block = request_.modifier;
    if (block > request_.node.port_count / field::ports_per_block) return Status::invalid_field;
    CongestionData kept = load(congestion::switch_port_setting, block);
    const unsigned ports_here = std::min(
        field::ports_per_block, request_.node.port_count + 1 - block * field::ports_per_block);
    for (unsigned index = 0; request_.is_set && index < ports_here; ++index) {
      const auto element = field::element[index];
      if ((request_.data.get(element) & field::is_valid) != 0) kept.copy(element, request_.data);
    }
    return keep(kept, block);
  }

  Status adapter_setting() {
    namespace field = wire::adapter_congestion;
    CongestionData kept = load(congestion::adapter_setting);
    if (!request_.is_set) return keep(kept);
    kept.copy(field::port_control, request_.data);
    kept.copy(field::control_map, request_.data);
    for (unsigned sl = 0; sl < field::control_map.width; ++sl) {
      if ((kept.get(field::control_map) >> sl & 1U) != 0)
        kept.copy(field::entry[sl], request_.data);
    }
    return keep(kept);
  }

  Status control_table() {
    namespace field = wire::congestion_table;
    const unsigned block = request_.modifier;
    if (block >= control_table_blocks) return Status::invalid_field;
    CongestionData kept = load(congestion::control_table, block);
    if (!request_.is_set) return keep(kept, block);
    if (request_.data.get(field::limit) >= control_table_blocks * field::entries_per_block) {
      return Status::invalid_field;
    }
    // The table has one limit, which every block shows.
    for (unsigned index = 0; index < control_table_blocks; ++index) {
      CongestionData other = load(congestion::control_table, index);
      other.copy(field::limit, request_.data);
      store(congestion::control_table, other, index);
    }
    kept.copy(field::limit, request_.data);
    for (unsigned index = 0; index < field::entries_per_block; ++index) {
      kept.copy(field::entry[index], request_.data);
    }
    return keep(kept, block);
  }

  wire::Mad& mad_;
  Request<CongestionData> request_;
  fabric::Settings& settings_;
  fabric::Time now_;
};

}  // namespace

fabric::Firmware::Verdict process_congestion(fabric::Fabric& fabric, fabric::Arrival& arrival) {
  wire::Mad& mad = arrival.packet.mad;
  if (!fabric.node_of(arrival.port).model->features.congestion_control) {
    wire::make_response(mad, Status::unsupported_attribute);
  } else if (mad.get(wire::mad::class_version) != congestion::class_version) {
    wire::make_response(mad, Status::bad_version);
  } else {
    CongestionAgent agent(fabric, arrival);
    if (!agent.admit()) {
      fabric.refuse(arrival, fabric::Loss::cc_key);
      return fabric::Firmware::Verdict::consumed;
    }
    wire::make_response(mad, agent.answer());
  }
  return fabric::Firmware::Verdict::answered;
}

}  // namespace ibtwin::firmware
