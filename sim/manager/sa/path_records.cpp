#include "sim/manager/sa/path_records.hpp"

#include <algorithm>
#include <climits>

#include "sim/manager/sa/path.hpp"
#include "sim/manager/sa/selectors.hpp"
#include "sim/manager/sm/activation.hpp"
#include "sim/wire/rmpp.hpp"

namespace ibtwin::manager {
namespace {

namespace path_record = sa::path_record;
using fabric::PortId;

/// One end of a path: a port under one of its GUIDs, with the LIDs that may be used.
struct PathEnd {
  PortId port = PortId::none;
  Gid gid;
  Lid first_lid = Lid::none;
  unsigned lids = 0;

  [[nodiscard]] Lid lid(unsigned offset) const { return static_cast<Lid>(raw(first_lid) + offset); }
};

PathEnd path_end(const Query& query, PortId id, Guid guid, std::optional<Lid> lid) {
  const fabric::Port& port = query.fabric[id];
  return {.port = id,
          .gid = {.prefix = query.subnet.prefix(), .guid = guid},
          .first_lid = lid.value_or(port.lid()),
          .lids = lid ? 1 : port.path_mask() + 1};
}

/// Empty if the GID and the LID are those of different ports.
std::optional<std::vector<PathEnd>> path_ends(const Query& query, std::optional<Gid> gid,
                                              std::optional<Lid> lid) {
  const Subnet& subnet = query.subnet;
  const PortId by_lid = subnet.lids.owner(lid.value_or(Lid::none));
  std::vector<PathEnd> ends;
  if (lid && by_lid == PortId::none) return ends;
  if (gid) {
    const PortId by_gid = subnet.find(*gid);
    if (by_gid == PortId::none) return ends;
    if (lid && by_gid != by_lid) return std::nullopt;
    return std::vector{path_end(query, by_gid, gid->guid, lid)};
  }
  for (const PortId id : lid ? std::span(&by_lid, 1) : std::span(subnet.found.end_ports)) {
    ends.push_back(path_end(query, id, query.fabric[id].guid, lid));
    for (const Guid alias : query.fabric[id].tables().alias_guids.written()) {
      if (alias != Guid::none) ends.push_back(path_end(query, id, alias, lid));
    }
  }
  return ends;
}

class PathFinder {
 public:
  PathFinder(Query& query, const Pattern& pattern)
      : query_(query),
        fabric_(query.fabric),
        pattern_(pattern),
        mtu_(Demand::of_mtu(pattern, path_record::mtu)),
        rate_(Demand::of_rate(pattern, path_record::rate)),
        life_(Demand::of_life(pattern, path_record::life)) {}

  [[nodiscard]] Status check() const {
    if (!mtu_.is_valid() || !rate_.is_valid()) return sa::request_invalid;
    const bool has_half_an_id =
        pattern_.has(path_record::service_id_high) != pattern_.has(path_record::service_id_low);
    return has_half_an_id ? sa::insufficient_components : Status::ok;
  }

  /// Pairs of LIDs with the same offset come first: their routes overlap the least.
  void add_paths(const PathEnd& from, const PathEnd& to, std::size_t at_most) {
    constexpr unsigned lesser_preference = 2;
    if (!is_unicast(from.first_lid) || !is_unicast(to.first_lid)) return;
    if (!query_.may_see(from.port) || !query_.may_see(to.port)) return;
    const std::size_t before = query_.count();
    const auto add = [&](unsigned source, unsigned destination, unsigned preference) {
      if (query_.count() - before >= at_most) return;
      if (auto record = describe(from, to, from.lid(source), to.lid(destination))) {
        record->set(path_record::preference, preference);
        query_.add(*record);
      }
    };
    for (unsigned both = 0; both < std::min(from.lids, to.lids); ++both) add(both, both, 0);
    for (unsigned source = 0; source < from.lids; ++source) {
      for (unsigned destination = 0; destination < to.lids; ++destination) {
        if (source != destination) add(source, destination, lesser_preference);
      }
    }
  }

 private:
  struct Terms {
    unsigned mtu;
    unsigned rate;
    unsigned life;
  };

  [[nodiscard]] std::optional<Terms> terms(PortId from, PortId to, Lid lid) const {
    const auto path = trace(fabric_, from, to, lid, pattern_.get(path_record::sl).value_or(0));
    if (!path) return std::nullopt;
    const unsigned full_rate = rate_code(path->rate);
    // OpenSM does not slow a path down to an exact rate, so a client must not count on it.
    if (rate_.is_exact() && !rate_.accepts(full_rate)) return std::nullopt;
    const auto mtu = mtu_.best_up_to(raw(path->mtu));
    const auto rate = rate_.best_up_to(full_rate);
    const auto life = life_.best_up_to(from == to ? 0 : subnet_timeout);
    return mtu && rate && life ? std::optional(Terms{*mtu, *rate, *life}) : std::nullopt;
  }

  [[nodiscard]] std::optional<Record> describe(const PathEnd& from, const PathEnd& to, Lid source,
                                               Lid destination) const {
    const bool is_raw = pattern_.get(path_record::raw_traffic).value_or(false);
    const auto wanted_key = is_raw ? std::nullopt : pattern_.get(path_record::p_key);
    const auto key = shared_key(fabric_[from.port], fabric_[to.port], wanted_key);
    const auto there = key ? terms(from.port, to.port, destination) : std::nullopt;
    if (!there) return std::nullopt;
    const bool is_reversible = terms(to.port, from.port, source).has_value();
    if (!is_reversible && pattern_.get(path_record::reversible).value_or(false))
      return std::nullopt;

    Record record;
    set_gid(record, path_record::destination_gid, to.gid);
    set_gid(record, path_record::source_gid, from.gid);
    record.set(path_record::destination_lid, destination);
    record.set(path_record::source_lid, source);
    record.set(path_record::reversible, is_reversible);
    record.set(path_record::p_key, is_raw ? PKey::none : wanted_key.value_or(*key));
    record.set(path_record::sl, pattern_.get(path_record::sl).value_or(0));
    set_exactly(record, path_record::mtu, there->mtu);
    set_exactly(record, path_record::rate, there->rate);
    set_exactly(record, path_record::life, there->life);
    return record;
  }

  Query& query_;
  const fabric::Fabric& fabric_;
  const Pattern& pattern_;
  Demand mtu_;
  Demand rate_;
  Demand life_;
};

void add_path_to_group(Query& query, const Group& group) {
  namespace member = sa::member_record;
  const Record& own = group.record;
  if (const auto gid = query.get(path_record::source_gid);
      gid && !group.members.contains(gid->guid)) {
    return;
  }
  if (const auto lid = query.get(path_record::source_lid)) {
    const PortId sender = query.subnet.lids.owner(*lid);
    const auto is_sender = [&](const auto& entry) { return entry.second.port == sender; };
    if (std::ranges::none_of(group.members, is_sender)) return;
  }
  if (query.method != wire::Method::get && query.take(path_record::path_count) == 0U) return;

  Record record = query.wanted;
  record.set(path_record::destination_lid, own.get(member::lid));
  record.set(path_record::flow_label, own.get(member::flow_label));
  record.set(path_record::hop_limit, own.get(member::hop_limit));
  record.set(path_record::traffic_class, own.get(member::traffic_class));
  record.set(path_record::p_key, own.get(member::p_key));
  record.set(path_record::sl, own.get(member::sl));
  if (!query.matches(record) || !is_member(query.fabric[query.requester], own.get(member::p_key))) {
    return;
  }
  if (scope_of(get_gid(own, member::group_gid)) != member::link_local_scope) {
    record.set(path_record::hop_limit, UINT8_MAX);
  }
  record.set(path_record::reversible, false);
  record.set(path_record::path_count, 1);
  set_exactly(record, path_record::mtu, own.get(member::mtu.value()));
  set_exactly(record, path_record::rate, own.get(member::rate.value()));
  set_exactly(record, path_record::life, own.get(member::life.value()));
  query.add(record);
}

std::size_t count_lids(const std::vector<PathEnd>& ends) {
  std::size_t count = 0;
  for (const PathEnd& end : ends) count += end.lids;
  return count;
}

/// What a MultiPathRecord asks of each path.
Pattern path_pattern(const Pattern& multi) {
  namespace field = sa::multi_path_record;
  Pattern pattern;
  for (const auto part : {&Pattern::wanted, &Pattern::care}) {
    const Record& from = multi.*part;
    Record& to = pattern.*part;
    to.put(path_record::raw_traffic.bit / 8, from.part<field::PathFields>(0));
    to.set(path_record::service_id_high, from.get(field::service_id_high));
    to.set(path_record::service_id_low, from.get(field::service_id_low));
  }
  return pattern;
}

}  // namespace

Status find_paths(Query& query, const Groups& groups) {
  PathFinder finder(query, query);
  if (const Status status = finder.check(); status != Status::ok) return status;
  const auto destination_gid = query.get(path_record::destination_gid);
  if (destination_gid && sa::is_multicast(*destination_gid)) {
    if (const Group* group = groups.find(*destination_gid)) add_path_to_group(query, *group);
    return Status::ok;
  }
  const auto sources =
      path_ends(query, query.get(path_record::source_gid), query.get(path_record::source_lid));
  const auto destinations =
      path_ends(query, destination_gid, query.get(path_record::destination_lid));
  if (!sources || !destinations) return sa::request_invalid;
  // Refused before any work: all pairs of a large subnet would hold the simulator up for hours.
  if (count_lids(*sources) * count_lids(*destinations) >
      max_answer_bytes / path_record::layout.size) {
    return sa::no_resources;
  }
  const bool wants_one = query.method == wire::Method::get;
  const std::size_t per_pair =
      wants_one ? 1 : query.get(path_record::path_count).value_or(UINT_MAX);
  for (const PathEnd& to : *destinations) {
    for (const PathEnd& from : *sources) {
      finder.add_paths(from, to, per_pair);
      if (wants_one && query.count() > 0) return Status::ok;
    }
  }
  return Status::ok;
}

Status find_multi_paths(Query& query) {
  namespace field = sa::multi_path_record;
  using RawGid = wire::Block<16>;
  query.answer_with(path_record::layout);
  if (query.method != sa::get_multi) return Status::unsupported_attribute;
  if (!query.message.mad.get(wire::rmpp::active)) return sa::request_invalid;
  const auto sources = query.get(field::source_count);
  const auto destinations = query.get(field::destination_count);
  if (!sources || !destinations) return sa::insufficient_components;
  const Pattern pattern = path_pattern(query);
  PathFinder finder(query, pattern);
  if (const Status status = finder.check(); status != Status::ok) return status;

  const host::Bytes bytes = query.message.bytes();
  const std::size_t start = sa::data_offset + field::layout.size;
  const std::size_t end = start + (*sources + *destinations) * RawGid::size;
  if (*sources == 0 || *destinations == 0 || end > bytes.size()) return sa::request_invalid;
  std::vector<PathEnd> ends;
  for (std::size_t at = start; at < end; at += RawGid::size) {
    Record holder;
    std::copy_n(&bytes[at], RawGid::size, holder.bytes.begin());
    const Gid gid = get_gid(holder, sa::GidField{});
    const PortId port = query.subnet.find(gid);
    if (port == PortId::none) return sa::invalid_gid;
    ends.push_back(path_end(query, port, gid.guid, std::nullopt));
  }
  // Here NumbPath limits the whole answer. Going along diagonals spreads a few over all ports.
  const std::size_t total =
      pattern.get(path_record::path_count).value_or(wire::Bits(path_record::path_count).max());
  for (unsigned shift = 0; shift < *destinations; ++shift) {
    for (unsigned source = 0; source < *sources && query.count() < total; ++source) {
      finder.add_paths(ends[source], ends[*sources + (source + shift) % *destinations],
                       total - query.count());
    }
  }
  return Status::ok;
}

}  // namespace ibtwin::manager
