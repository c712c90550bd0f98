#include "sim/manager/sa/administrator.hpp"

#include <endian.h>

#include <algorithm>

#include "sim/manager/mad_service.hpp"
#include "sim/manager/sa/alias_guids.hpp"
#include "sim/manager/sa/path_records.hpp"
#include "sim/manager/sa/port_records.hpp"
#include "sim/manager/sa/services.hpp"
#include "sim/manager/sa/table_records.hpp"

namespace ibtwin::manager {

using fabric::PortId;
using wire::Method;

namespace {

Status describe_class(Query& query) {
  using namespace sa::class_port_info;
  namespace field = wire::class_port_info;
  // An exponent of 4.096 us: a quarter of a second.
  constexpr unsigned response_time = 16;
  if (query.method != Method::get) return sa::request_invalid;
  Record record;
  record.set(field::base_version, 1);
  record.set(field::class_version, sa::class_version);
  record.set(field::capability_mask,
             has_notices | has_multicast | has_multi_path | has_capability_match);
  record.set(field::capability_mask2, has_multicast_top | has_alias_guids | has_full_port_info |
                                          has_extended_speeds | has_multicast_services |
                                          has_capability2_match | has_send_only_full_members |
                                          has_width_2x | has_hdr);
  record.set(field::response_time, response_time);
  record.set(redirect_qp, QpNumber::gsi);
  record.set(redirect_q_key, gsi_q_key);
  record.set(trap_q_key, gsi_q_key);
  query.add(record);
  return Status::ok;
}

using Serve = std::function<Status(Query&)>;

Serve read_only(Serve find) {
  return [find = std::move(find)](Query& query) {
    return query.is_lookup() ? find(query) : Status::unsupported_attribute;
  };
}

}  // namespace

struct Administrator::State {
  struct Kind {
    const sa::Layout& layout;
    Serve serve;
  };

  State(host::Kernel& kernel, Subnet& served)
      : subnet(served),
        mads(kernel, subnet.sm_port, [this](const host::Message& request) { answer(request); }) {
    mads.listen(wire::MgmtClass::administration, sa::class_version,
                {Method::get, Method::set, Method::get_table, sa::get_trace_table, sa::get_multi,
                 sa::remove});
  }

  void answer(const host::Message& request) {
    constexpr std::uint32_t rmpp_retries = 3;
    const PortId requester = subnet.lids.owner(Lid{be16toh(request.header.lid)});
    const std::uint64_t key = request.mad.get(sa::sm_key);
    // A wrong key gets no answer at all, so that keys cannot be tried quickly.
    if (requester == PortId::none || (key != 0 && key != sm_key)) return;
    ++subnet.activity;

    const sa::Layout unknown{.attribute = request.mad.get(wire::mad::attribute), .size = 8};
    const auto kind = std::ranges::find_if(
        kinds, [&](const Kind& each) { return each.layout.attribute == unknown.attribute; });
    Query query(subnet, request, requester, kind == kinds.end() ? unknown : kind->layout);
    const Status status = kind == kinds.end() ? Status::unsupported_attribute : kind->serve(query);
    host::Header address = request.header;
    address.retries = rmpp_retries;
    mads.send(address, query.finish(status));
  }

  Subnet& subnet;
  MadService mads;
  Subscriptions subscriptions{subnet, [this](const host::Header& address, const wire::Mad& mad) {
                                mads.send(address, mad);
                              }};
  Groups groups{subnet, subscriptions};
  AliasGuids aliases{subnet, groups};
  Services services{subnet.fabric.clock()};
  const std::vector<Kind> kinds{
      {sa::path_record::layout,
       read_only([this](Query& query) { return find_paths(query, groups); })},
      {sa::multi_path_record::layout, find_multi_paths},
      {sa::class_port_info::layout, describe_class},
      {sa::node_record::layout, read_only(find_nodes)},
      {sa::port_info_record::layout, read_only(find_port_infos)},
      {sa::switch_info_record::layout, read_only(find_switch_infos)},
      {sa::link_record::layout, read_only(find_links)},
      {sa::sm_info_record::layout, read_only(find_sm_infos)},
      {sa::linear_record::layout, read_only(find_linear_tables)},
      {sa::multicast_table_record::layout, read_only(find_multicast_tables)},
      {sa::p_key_record::layout, read_only(find_p_key_tables)},
      {sa::sl_to_vl_record::layout, read_only(find_sl_to_vl_tables)},
      {sa::vl_arbitration_record::layout, read_only(find_vl_arbitration_tables)},
      {sa::guid_record::layout, [this](Query& query) { return aliases.serve(query); }},
      {sa::member_record::layout, [this](Query& query) { return groups.serve(query); }},
      {sa::service_record::layout, [this](Query& query) { return services.serve(query); }},
      {sa::inform_info::layout, [this](Query& query) { return subscriptions.change(query); }},
      {sa::inform_record::layout,
       read_only([this](Query& query) { return subscriptions.list(query); })},
  };
};

Administrator::Administrator(host::Kernel& kernel, Subnet& subnet)
    : state_(std::make_unique<State>(kernel, subnet)) {}

Administrator::~Administrator() = default;

void Administrator::after_sweep(std::span<const PortId> gone, std::span<const PortId> come,
                                TreeUpdate trees) {
  using sa::report::Event;
  for (const PortId id : gone) state_->subscriptions.announce_port(Event::port_out_of_service, id);
  state_->groups.after_sweep(gone, trees);
  for (const PortId id : come) state_->subscriptions.announce_port(Event::port_in_service, id);
}

void Administrator::forward_trap(PortId issuer, const wire::SmpData& notice) {
  state_->subscriptions.forward_trap(issuer, notice);
}

}  // namespace ibtwin::manager
