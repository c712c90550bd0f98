#include "sim/manager/sa/port_records.hpp"

#include <algorithm>

namespace ibtwin::manager {

using fabric::Port;
using fabric::PortId;

namespace {

/// PortInfo as the SM's own Get would have found it.
wire::SmpData port_info_seen(const Query& query, const Port& port, bool with_extended_speeds) {
  namespace field = wire::port_info;
  const fabric::Node& node = query.fabric[port.node];
  const PortNumber toward_sm = node.linear_table[raw(query.fabric[query.subnet.sm_port].lid())];
  wire::SmpData info = port.reported_info();
  info.set(field::local_port, node.is_switch() ? toward_sm : port.number);
  if (!query.is_trusted) info.set(field::m_key, 0);
  if (!with_extended_speeds && info.get(field::speed_ext_active) != 0) {
    // To a client that knows nothing faster, the link runs at QDR.
    const unsigned qdr = wire::encode(Speeds{Speed::qdr}).base;
    for (const auto speeds : {field::speed_supported, field::speed_enabled, field::speed_active}) {
      info.set(speeds, info.get(speeds) | qdr);
    }
  }
  return info;
}

}  // namespace

Status find_nodes(Query& query) {
  // Bytes after the end of the requested description are not compared.
  const auto text = std::span(query.wanted.bytes).subspan(sa::node_record::description_offset);
  std::fill(std::ranges::find(text, 0), text.end(), 0);

  query.for_end_ports([&](PortId id, Record record) {
    const fabric::Node& node = query.fabric.node_of(id);
    wire::SmpData info = node.info;
    info.set(wire::node_info::port_guid, query.fabric[id].guid);
    info.set(wire::node_info::local_port, query.fabric[id].number);
    record.put(sa::info_offset, info);
    std::ranges::copy(std::string_view(node.description).substr(0, wire::SmpData::size),
                      &record.bytes[sa::node_record::description_offset]);
    query.add_if_matching(record);
  });
  return Status::ok;
}

Status find_port_infos(Query& query) {
  namespace field = sa::port_info_record;
  const unsigned options = query.take(field::options).value_or(0);
  if ((query.message.mad.get(wire::mad::modifier) & field::match_capabilities) != 0) {
    for (const wire::Bits mask :
         {wire::Bits(sa::within(sa::info_offset, wire::port_info::capability_mask)),
          wire::Bits(sa::within(sa::info_offset, wire::port_info::capability_mask2))}) {
      if (query.has(mask)) query.care.copy(mask, query.wanted);
    }
  }
  query.for_end_ports([&](PortId id, Record record) {
    record.set(field::options, options);
    for (const Port& port : ports_behind(query.fabric, id)) {
      record.set(field::port, port.number);
      record.put(sa::info_offset,
                 port_info_seen(query, port, (options & field::knows_extended_speeds) != 0));
      query.add_if_matching(record);
    }
  });
  return Status::ok;
}

Status find_switch_infos(Query& query) {
  query.for_end_ports([&](PortId id, Record record) {
    const fabric::Node& node = query.fabric.node_of(id);
    record.put(sa::info_offset, node.switch_info);
    if (node.is_switch()) query.add(record);
  });
  return Status::ok;
}

Status find_links(Query& query) {
  namespace field = sa::link_record;
  const std::optional<Lid> to_lid = query.take(field::to_lid);
  query.for_end_ports([&](PortId id, Record record) {
    for (const Port& port : ports_behind(query.fabric, id)) {
      if (!is_up(port)) continue;
      const PortId far_end = query.fabric.end_port(port.peer);
      if (!query.may_see(far_end) || (to_lid && !query.fabric[far_end].owns(*to_lid))) continue;
      record.set(field::from_port, port.number);
      record.set(field::to_port, query.fabric[port.peer].number);
      record.set(field::to_lid, query.fabric[far_end].lid());
      query.add_if_matching(record);
    }
  });
  return Status::ok;
}

Status find_sm_infos(Query& query) {
  query.take(sa::within(sa::info_offset, wire::sm_info::sm_key));
  query.take(sa::within(sa::info_offset, wire::sm_info::activity));
  query.for_end_ports([&](PortId id, Record record) {
    if (id != query.subnet.sm_port) return;
    record.put(sa::info_offset, query.subnet.sm_info(false));
    query.add_if_matching(record);
  });
  return Status::ok;
}

}  // namespace ibtwin::manager
