#include "sim/manager/sa/groups.hpp"

#include <algorithm>

#include "sim/manager/sa/selectors.hpp"

namespace ibtwin::manager {

namespace member = sa::member_record;
using fabric::PortId;

namespace {

constexpr bool is_full(unsigned join_state) {
  return (join_state & (member::full_member | member::send_only_full_member)) != 0;
}

/// Only the member may change a membership, or any port in the partition if a proxy made it.
bool may_change(const Query& query, const Group& group, const Group::Member& held) {
  return held.is_proxy ? is_member(query.fabric[query.requester], group.record.get(member::p_key))
                       : held.port == query.requester;
}

}  // namespace

Groups::Groups(const Subnet& subnet, Subscriptions& subscriptions)
    : subnet_(subnet), subscriptions_(subscriptions), trees_(subnet) {
  Record record = default_broadcast_group();
  record.set(member::lid, Lid::first_multicast);
  lids_.insert(Lid::first_multicast);
  groups_[key_of(get_gid(record, member::group_gid))] = {.record = record, .is_permanent = true};
}

const Group* Groups::find(const Gid& gid) const {
  const auto found = groups_.find(key_of(gid));
  return found == groups_.end() ? nullptr : &found->second;
}

bool Groups::has_member(Guid guid) const {
  return std::ranges::any_of(
      groups_, [&](const auto& entry) { return entry.second.members.contains(guid); });
}

Status Groups::serve(Query& query) {
  const bool changes = query.method == wire::Method::set || query.method == sa::remove;
  if (!changes && !query.is_lookup()) return Status::unsupported_attribute;
  if (changes && !(query.has(member::group_gid) && query.has(member::port_gid) &&
                   query.has(member::join_state))) {
    return sa::insufficient_components;
  }
  if (!Demand::of_mtu(query, member::mtu).is_valid() ||
      !Demand::of_rate(query, member::rate).is_valid()) {
    return sa::request_invalid;
  }
  if (!changes) {
    for (const auto& entry : groups_) list(query, entry.second);
    return Status::ok;
  }
  const Gid gid = get_gid(query.wanted, member::port_gid);
  if (!subnet_.is_local(gid)) return sa::invalid_gid;
  return query.method == sa::remove ? leave(query, gid.guid) : join(query, gid.guid);
}

Record Groups::record_of(const Group& group, Guid guid, const Group::Member& held) const {
  Record record = group.record;
  set_gid(record, member::port_gid, {.prefix = subnet_.prefix(), .guid = guid});
  record.set(member::join_state, held.join_state);
  record.set(member::proxy_join, held.is_proxy);
  return record;
}

/// A trusted requester gets a record for each member. Others get one, without a PortGID.
void Groups::list(Query& query, const Group& group) const {
  const Gid gid = get_gid(group.record, member::group_gid);
  const auto agrees = [&](const Record& record, auto field) {
    return query.get(field).value_or(record.get(field)) == record.get(field);
  };
  if (query.get(member::group_gid).value_or(gid) != gid || !agrees(group.record, member::lid) ||
      !is_member(query.fabric[query.requester], group.record.get(member::p_key)) ||
      !has_properties(group.record, query) || !meets_selectors(group.record, query)) {
    return;
  }
  const auto offer = [&](Record record) {
    if (!agrees(record, member::scope) || !agrees(record, member::join_state) ||
        !agrees(record, member::proxy_join)) {
      return;
    }
    if (!query.is_trusted) {
      set_gid(record, member::port_gid, {});
      record.set(member::join_state, 0);
      record.set(member::proxy_join, false);
    }
    query.add(record);
  };
  if (const auto port = query.get(member::port_gid)) {
    const auto found = group.members.find(port->guid);
    if (found != group.members.end()) offer(record_of(group, found->first, found->second));
  } else if (query.is_trusted) {
    for (const auto& [guid, held] : group.members) offer(record_of(group, guid, held));
  } else {
    offer(group.record);
  }
}

Status Groups::join(Query& query, Guid guid) {
  const PortId port = subnet_.find(guid);
  const unsigned state = query.wanted.get(member::join_state);
  if (port == PortId::none || !query.may_see(port) || state == 0 ||
      partition_of(query.get(member::p_key).value_or(PKey::full_default)) == 0) {
    return sa::request_invalid;
  }
  Record record;
  if (const Group* known = find(get_gid(query.wanted, member::group_gid))) {
    const auto held = known->members.find(guid);
    if (!has_properties(known->record, query) ||
        (held != known->members.end() && !may_change(query, *known, held->second))) {
      return sa::request_invalid;
    }
    record = known->record;
  } else if (const Status status = make_record(query, query.fabric[port], record);
             status != Status::ok) {
    return status;
  }
  if (!meets_selectors(record, query) || !can_take_part(record, query.fabric[port])) {
    return sa::request_invalid;
  }

  Group& group = groups_[key_of(get_gid(record, member::group_gid))];
  group.record = record;
  lids_.insert(record.get(member::lid));
  const bool had_full_member = group.has_full_member();
  const Group::Member& held =
      group.members.try_emplace(guid, Group::Member{port, 0, port != query.requester})
          .first->second;
  set_join_state(group, guid, held.join_state | state);
  Record answer = record_of(group, guid, held);
  answer.copy(member::port_gid.prefix(), query.wanted);
  answer.copy(member::proxy_join, query.wanted);
  query.add(answer);
  after_member_change(group, had_full_member);
  return Status::ok;
}

Status Groups::make_record(const Query& query, const fabric::Port& creator, Record& record) {
  if (!is_full(query.wanted.get(member::join_state))) return sa::request_invalid;
  for (const wire::Bits needed : std::initializer_list<wire::Bits>{
           member::q_key, member::traffic_class, member::p_key, member::sl, member::flow_label}) {
    if (!query.has(needed)) return sa::insufficient_components;
  }
  Gid gid = get_gid(query.wanted, member::group_gid);
  if (gid == Gid{}) {
    const unsigned scope = query.get(member::scope).value_or(member::link_local_scope);
    do {
      gid = assigned_gid(scope, subnet_.prefix(), assigned_gids_++);
    } while (find(gid) != nullptr);
  } else if (!may_name_group(gid)) {
    return sa::request_invalid;
  } else if (const auto broadcast_gid = broadcast_gid_for(gid)) {
    const Group* broadcast = find(*broadcast_gid);
    if (broadcast == nullptr || !has_properties(broadcast->record, query))
      return sa::request_invalid;
  }
  const auto mtu = Demand::of_mtu(query, member::mtu)
                       .best_up_to(raw(creator.info.get(wire::port_info::neighbor_mtu)));
  const auto rate = Demand::of_rate(query, member::rate)
                        .best_up_to(rate_code(hundreds_of_megabits(creator.rate())));
  if (!mtu || !rate) return sa::request_invalid;
  const auto lid = free_lid(query.wanted.get(member::lid));
  if (!lid) return sa::no_resources;

  record = query.wanted;
  set_gid(record, member::group_gid, gid);
  set_gid(record, member::port_gid, {});
  record.set(member::lid, *lid);
  record.set(member::proxy_join, false);
  set_exactly(record, member::mtu, *mtu);
  set_exactly(record, member::rate, *rate);
  record.set(member::life.selector(), sa::Selector::exactly);
  return Status::ok;
}

std::optional<Lid> Groups::free_lid(Lid wish) const {
  const unsigned end = raw(Lid::first_multicast) + trees_.capacity();
  if (is_multicast(wish) && raw(wish) < end && !lids_.contains(wish)) return wish;
  unsigned lowest = raw(Lid::first_multicast);
  for (const Lid taken : lids_) lowest += raw(taken) == lowest ? 1 : 0;
  return lowest < end ? std::optional(static_cast<Lid>(lowest)) : std::nullopt;
}

Status Groups::leave(Query& query, Guid guid) {
  const auto found = groups_.find(key_of(get_gid(query.wanted, member::group_gid)));
  if (found == groups_.end() || !found->second.members.contains(guid)) return sa::request_invalid;
  Group& group = found->second;
  const Group::Member& held = group.members.at(guid);
  const unsigned state = query.wanted.get(member::join_state);
  if (state == 0 || (state & ~held.join_state) != 0 || !may_change(query, group, held)) {
    return sa::request_invalid;
  }
  const bool had_full_member = group.has_full_member();
  const unsigned remaining = held.join_state & ~state;
  set_join_state(group, guid, remaining);
  const bool goes_on = group.is_permanent || group.has_full_member();

  Record answer = query.wanted;
  answer.copy(member::scope, group.record);
  answer.set(member::join_state, goes_on ? remaining : 0);
  for (const sa::SelectedField field : {member::mtu, member::rate, member::life}) {
    answer.set(field.selector(), sa::Selector::exactly);
  }
  query.add(answer);
  after_member_change(group, had_full_member);
  return Status::ok;
}

void Groups::set_join_state(Group& group, Guid guid, unsigned join_state) {
  Group::Member& held = group.members.at(guid);
  const Lid lid = group.record.get(member::lid);
  group.full_members += is_full(join_state) ? 1 : 0;
  group.full_members -= is_full(held.join_state) ? 1 : 0;
  if (held.join_state == 0) trees_.add(lid, held.port);
  held.join_state = join_state;
  if (join_state != 0) return;
  trees_.remove(lid, held.port);
  group.members.erase(guid);
}

void Groups::after_member_change(Group& group, bool had_full_member) {
  using sa::report::Event;
  const Gid gid = get_gid(group.record, member::group_gid);
  const bool has_full_member = group.has_full_member();
  if (has_full_member != had_full_member) {
    subscriptions_.announce_group(has_full_member ? Event::group_created : Event::group_deleted,
                                  gid, group.record.get(member::p_key));
  }
  if (!has_full_member && !group.is_permanent) {
    while (!group.members.empty()) set_join_state(group, group.members.begin()->first, 0);
    lids_.erase(group.record.get(member::lid));
    groups_.erase(key_of(gid));
  }
  trees_.raise_top(*lids_.rbegin());
}

void Groups::after_sweep(std::span<const PortId> gone, TreeUpdate update) {
  const bool has_moved = update != TreeUpdate::prune && trees_.update_spanning_tree();
  const bool rewrites = update == TreeUpdate::rewrite || (update == TreeUpdate::refit && has_moved);
  if (rewrites) trees_.clear(*lids_.rbegin());
  trees_.raise_top(*lids_.rbegin());
  if (!rewrites && gone.empty()) return;
  for (auto entry = groups_.begin(); entry != groups_.end();) {
    Group& group = (entry++)->second;
    const bool had_full_member = group.has_full_member();
    std::vector<Guid> leaving;
    for (const auto& [guid, held] : group.members) {
      if (std::ranges::binary_search(gone, held.port)) {
        leaving.push_back(guid);
      } else if (rewrites) {
        trees_.add(group.record.get(member::lid), held.port);
      }
    }
    for (const Guid guid : leaving) set_join_state(group, guid, 0);
    after_member_change(group, had_full_member);
  }
}

}  // namespace ibtwin::manager
