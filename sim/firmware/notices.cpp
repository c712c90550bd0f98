#include "sim/firmware/notices.hpp"

namespace ibtwin::firmware {
namespace {

namespace notice = wire::notice;
using Kind = fabric::Incident::Kind;
using wire::NoticeType;
using wire::SmpData;
using wire::TrapNumber;

class Writer {
 public:
  Writer(const fabric::Fabric& fabric, fabric::PortId port)
      : node_(fabric.node_of(port)), port_(fabric[port]), issuer_(fabric[fabric.end_port(port)]) {}

  [[nodiscard]] SmpData start(TrapNumber number, NoticeType type) const {
    SmpData data;
    data.set(notice::is_generic, true);
    data.set(notice::type, type);
    data.set(notice::producer, node_.type);
    data.set(notice::trap_number, number);
    data.set(notice::issuer, issuer_.lid());
    return data;
  }

  [[nodiscard]] SmpData link_state() const {
    SmpData data = start(TrapNumber::link_state, NoticeType::urgent);
    data.set(notice::link_state::lid, issuer_.lid());
    return data;
  }

  [[nodiscard]] SmpData threshold(TrapNumber number) const {
    SmpData data = start(number, NoticeType::urgent);
    data.set(notice::threshold::lid, issuer_.lid());
    data.set(notice::threshold::port, port_.number);
    return data;
  }

  [[nodiscard]] SmpData local_change(bool of_description) const {
    namespace field = notice::local_change;
    SmpData data = start(TrapNumber::local_change, NoticeType::informational);
    data.set(field::lid, issuer_.lid());
    data.set(field::capability_mask, issuer_.info.get(wire::port_info::capability_mask));
    data.set(field::capability_mask2, issuer_.info.get(wire::port_info::capability_mask2));
    data.set(field::other_changes, of_description);
    data.set(field::description_changed, of_description);
    return data;
  }

  [[nodiscard]] SmpData system_image() const {
    SmpData data = start(TrapNumber::system_image_guid, NoticeType::informational);
    data.set(notice::system_image::lid, issuer_.lid());
    data.set(notice::system_image::guid, node_.info.get(wire::node_info::system_image_guid));
    return data;
  }

  [[nodiscard]] SmpData bad_key(TrapNumber number, const fabric::Envelope& offender) const {
    namespace field = notice::bad_key;
    SmpData data = start(number, NoticeType::security);
    data.set(field::source, offender.source);
    data.set(field::destination, offender.destination);
    data.set(field::sl, offender.sl);
    data.set(field::source_qp, offender.source_qp);
    data.set(field::destination_qp, offender.destination_qp);
    if (offender.global) {
      data.set(field::source_prefix, offender.global->source.prefix);
      data.set(field::source_guid, offender.global->source.guid);
      data.set(field::destination_prefix, offender.global->destination.prefix);
      data.set(field::destination_guid, offender.global->destination.guid);
    }
    if (number == TrapNumber::bad_p_key) data.set(field::p_key, offender.p_key);
    if (number == TrapNumber::bad_q_key) data.set(field::q_key, offender.q_key);
    return data;
  }

  [[nodiscard]] SmpData bad_key_at_switch(const fabric::Envelope& offender) const {
    namespace field = notice::bad_key_at_switch;
    SmpData data = start(TrapNumber::bad_p_key_at_switch, NoticeType::security);
    // One bit for each field in order, from the top: LIDs, P_Key, SL, QPs, then the GIDs.
    data.set(field::valid_fields, offender.global ? 0xff00 : 0xfc00);
    data.set(field::source, offender.source);
    data.set(field::destination, offender.destination);
    data.set(field::p_key, offender.p_key);
    data.set(field::sl, offender.sl);
    data.set(field::source_qp, offender.source_qp);
    data.set(field::destination_qp, offender.destination_qp);
    if (offender.global) {
      data.set(field::source_prefix, offender.global->source.prefix);
      data.set(field::source_guid, offender.global->source.guid);
      data.set(field::destination_prefix, offender.global->destination.prefix);
      data.set(field::destination_guid, offender.global->destination.guid);
    }
    data.set(field::switch_lid, issuer_.lid());
    data.set(field::switch_port, port_.number);
    return data;
  }

 private:
  const fabric::Node& node_;
  const fabric::Port& port_;
  const fabric::Port& issuer_;
};

}  // namespace

SmpData notice_of(const fabric::Fabric& fabric, const fabric::Incident& incident) {
  const Writer write(fabric, incident.port);
  switch (incident.kind) {
    case Kind::link_state: return write.link_state();
    case Kind::link_integrity: return write.threshold(TrapNumber::link_integrity);
    case Kind::buffer_overrun: return write.threshold(TrapNumber::buffer_overrun);
    case Kind::flow_control_watchdog: return write.threshold(TrapNumber::flow_control_watchdog);
    case Kind::capabilities: return write.local_change(false);
    case Kind::description: return write.local_change(true);
    case Kind::system_image_guid: return write.system_image();
    case Kind::bad_p_key: return write.bad_key(TrapNumber::bad_p_key, *incident.offender);
    case Kind::bad_q_key: return write.bad_key(TrapNumber::bad_q_key, *incident.offender);
    case Kind::bad_p_key_at_switch: break;
  }
  return write.bad_key_at_switch(*incident.offender);
}

SmpData bad_m_key_notice(const fabric::Fabric& fabric, const fabric::Arrival& arrival) {
  namespace field = notice::bad_m_key;
  const wire::Mad& smp = arrival.packet.mad;
  SmpData data = Writer(fabric, arrival.port).start(TrapNumber::bad_m_key, NoticeType::security);
  data.set(field::lid, arrival.packet.envelope.source);
  data.set(field::method, smp.get(wire::mad::method));
  data.set(field::attribute, smp.get(wire::mad::attribute));
  data.set(field::modifier, smp.get(wire::mad::modifier));
  data.set(field::m_key, smp.get(wire::smp::m_key));
  if (!wire::is_directed(smp)) return data;

  const unsigned hops = smp.get(wire::smp::hop_count);
  data.set(field::dr_slid, smp.get(wire::smp::dr_slid));
  data.set(field::directed, true);
  data.set(field::hop_count, hops);
  data.set(field::path_truncated, hops >= field::return_path_size);
  for (unsigned hop = 0; hop <= hops && hop < field::return_path_size; ++hop) {
    data.set(field::return_path[hop], smp.get(wire::smp::return_path[hop]));
  }
  return data;
}

}  // namespace ibtwin::firmware
