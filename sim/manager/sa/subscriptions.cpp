#include "sim/manager/sa/subscriptions.hpp"

#include <endian.h>

#include <algorithm>

#include "sim/wire/notice.hpp"

namespace ibtwin::manager {

namespace inform = sa::inform_info;
using fabric::PortId;

namespace {

/// A GID, where there is one, replaces the range of LIDs.
bool asks_the_same(const Record& one, const Record& other) {
  const auto agree = [&](wire::Bits field) { return one.get_bits(field) == other.get_bits(field); };
  const Gid gid = get_gid(one, inform::gid);
  const std::initializer_list<wire::Bits> fields{inform::is_generic,    inform::type,
                                                 inform::trap_number,   inform::qp,
                                                 inform::response_time, inform::producer};
  return gid == get_gid(other, inform::gid) && std::ranges::all_of(fields, agree) &&
         (gid != Gid{} || (agree(inform::first_lid) && agree(inform::last_lid)));
}

Numbers watched_lids(const Record& info) {
  const unsigned first = raw(info.get(inform::first_lid));
  if (first == raw(Lid::permissive)) return {0, first + 1};
  const unsigned last = raw(info.get(inform::last_lid));
  return {first, (last == 0 ? first : last) + 1};
}

/// A subscription may name only ports that the subscriber can see.
bool may_watch(const Query& query) {
  if (const Gid gid = get_gid(query.wanted, inform::gid); gid != Gid{}) {
    const PortId port = query.subnet.find(gid.guid);
    return port != PortId::none && query.may_see(port);
  }
  if (query.wanted.get(inform::first_lid) == Lid::permissive) return true;
  const auto [first, end] = watched_lids(query.wanted);
  for (unsigned lid = first; lid < end; ++lid) {
    const PortId port = query.subnet.lids.owner(static_cast<Lid>(lid));
    if (port != PortId::none && !query.may_see(port)) return false;
  }
  return first <= raw(query.subnet.lids.top());
}

bool covers(const Record& info, const Record& notice) {
  const auto allows = [&](wire::Bits filter, wire::Bits field) {
    return info.get_bits(filter) == filter.max() || info.get_bits(filter) == notice.get_bits(field);
  };
  const Gid gid = get_gid(info, inform::gid);
  const Numbers lids = watched_lids(info);
  const unsigned issuer = raw(notice.get(wire::notice::issuer));
  const bool is_watched = gid != Gid{} ? gid == get_gid(notice, sa::report::issuer)
                                       : issuer >= lids.first && issuer < lids.end;
  // A vendor's notice has its device and vendor ids where a generic one has number and producer.
  return is_watched &&
         (info.get(inform::is_generic) != 0) == notice.get(wire::notice::is_generic) &&
         allows(inform::type, wire::notice::type) &&
         allows(inform::trap_number, wire::notice::trap_number) &&
         allows(inform::producer, wire::notice::producer);
}

bool asks_for_key_violations(const Record& info) {
  const unsigned number = info.get(inform::trap_number);
  return info.get(inform::is_generic) != 0 && number >= raw(wire::TrapNumber::bad_m_key) &&
         number <= raw(wire::TrapNumber::bad_p_key_at_switch);
}

}  // namespace

Status Subscriptions::change(Query& query) {
  if (query.method != wire::Method::set) return Status::unsupported_attribute;
  Record info = query.wanted;
  const unsigned subscribes = info.get(inform::subscribe);
  if (subscribes > 1 || (asks_for_key_violations(info) && !query.is_trusted)) {
    return sa::request_invalid;
  }
  // Reports go to the QP that subscribed, which is the one to name when unsubscribing.
  if (subscribes == 1) info.set(inform::qp, QpNumber{be32toh(query.message.header.qpn)});
  const auto known = std::ranges::find_if(subscriptions_, [&](const Subscription& held) {
    return held.port == query.requester && asks_the_same(held.inform_info, info);
  });
  if (subscribes == 0) {
    if (known == subscriptions_.end()) return sa::request_invalid;
    subscriptions_.erase(known);
  } else if (!may_watch(query)) {
    return sa::request_invalid;
  } else if (known == subscriptions_.end()) {
    if (subscriptions_.size() >= max_registrations) return sa::no_resources;
    subscriptions_.push_back({query.requester, query.message.header, info});
  }
  query.add(query.wanted);
  return Status::ok;
}

Status Subscriptions::list(Query& query) const {
  using InformInfo = wire::Block<inform::layout.size>;
  for (const Subscription& held : subscriptions_) {
    if (!subnet_.contains(held.port) || !query.may_see(held.port)) continue;
    Record info = held.inform_info;
    if (!query.is_trusted) info.set(inform::qp, QpNumber{});
    Record record;
    set_gid(record, sa::inform_record::subscriber, query.fabric[held.port].gid(0));
    record.put(sa::inform_record::inform_info_offset, info.part<InformInfo>(0));
    query.add_if_matching(record);
  }
  return Status::ok;
}

Record Subscriptions::own_notice(sa::report::Event event, const Gid& subject) const {
  const fabric::Port& sm_port = subnet_.fabric[subnet_.sm_port];
  Record notice;
  notice.set(wire::notice::is_generic, true);
  notice.set_bits(wire::notice::type, sa::report::subnet_management_type);
  notice.set_bits(wire::notice::producer, sa::report::class_manager_producer);
  notice.set_bits(wire::notice::trap_number, raw(event));
  notice.set(wire::notice::issuer, sm_port.lid());
  set_gid(notice, sa::report::subject, subject);
  set_gid(notice, sa::report::issuer, sm_port.gid(0));
  return notice;
}

void Subscriptions::announce_port(sa::report::Event event, PortId port) {
  if (subscriptions_.empty()) return;
  const fabric::Port& subject = subnet_.fabric[port];
  report(
      own_notice(event, {.prefix = subnet_.prefix(), .guid = subject.guid}),
      [&](const fabric::Port& subscriber) { return shared_key(subscriber, subject).has_value(); });
}

void Subscriptions::announce_group(sa::report::Event event, const Gid& group, PKey partition) {
  report(own_notice(event, group),
         [&](const fabric::Port& subscriber) { return is_member(subscriber, partition); });
}

void Subscriptions::forward_trap(PortId issuer, const wire::SmpData& notice) {
  const fabric::Port& source = subnet_.fabric[issuer];
  Record whole;
  whole.put(0, notice);
  set_gid(whole, sa::report::issuer, source.gid(0));
  report(whole, [&](const fabric::Port& subscriber) {
    return shared_key(subscriber, source).has_value();
  });
}

void Subscriptions::report(const Record& notice, const Filter& may_receive) {
  constexpr std::uint32_t timeout_ms = 200;
  constexpr std::uint32_t retries = 3;
  wire::Mad mad = wire::make_request(wire::MgmtClass::administration, wire::Method::report,
                                     wire::Attribute::notice);
  mad.set(wire::mad::class_version, sa::class_version);
  mad.put(sa::data_offset, notice);
  for (const Subscription& held : subscriptions_) {
    const fabric::Port& port = subnet_.fabric[held.port];
    if (!subnet_.contains(held.port) || !covers(held.inform_info, notice) || !may_receive(port)) {
      continue;
    }
    host::Header address = held.address;
    address.lid = htobe16(raw(port.lid(be16toh(address.lid))));
    address.timeout_ms = timeout_ms;
    address.retries = retries;
    mad.set(wire::mad::tid, ++last_tid_);
    send_(address, mad);
  }
}

}  // namespace ibtwin::manager
