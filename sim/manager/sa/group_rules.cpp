#include "sim/manager/sa/group_rules.hpp"

#include <algorithm>

#include "sim/manager/sa/selectors.hpp"
#include "sim/manager/sm/activation.hpp"

namespace ibtwin::manager {

namespace member_record = sa::member_record;

namespace {

constexpr unsigned ipv4_signature = 0x401b;
constexpr unsigned ipv6_signature = 0x601b;
constexpr unsigned assigned_signature = 0xa01b;
constexpr Gid default_broadcast{.prefix = 0xff12'401b'ffff'0000, .guid = Guid{0xffff'ffff}};

constexpr unsigned signature_of(const Gid& gid) { return (gid.prefix >> 32U) & 0xffffU; }

constexpr bool is_ipoib(const Gid& gid) {
  return signature_of(gid) == ipv4_signature || signature_of(gid) == ipv6_signature;
}

}  // namespace

Record default_broadcast_group() {
  constexpr std::uint32_t ipoib_q_key = 0x0b1b;
  constexpr unsigned ten_gigabits = 100;
  Record record;
  set_gid(record, member_record::group_gid, default_broadcast);
  record.set(member_record::q_key, ipoib_q_key);
  record.set(member_record::p_key, PKey::full_default);
  set_exactly(record, member_record::mtu, raw(wire::Mtu::bytes_2048));
  set_exactly(record, member_record::rate, rate_code(ten_gigabits));
  set_exactly(record, member_record::life, subnet_timeout);
  record.set(member_record::scope, member_record::link_local_scope);
  record.set(member_record::join_state, member_record::full_member);
  return record;
}

bool may_name_group(const Gid& gid) {
  constexpr std::uint64_t reserved_flags = 0x00e0'0000'0000'0000;
  if (!sa::is_multicast(gid)) return false;
  const bool is_ours_to_give =
      signature_of(gid) == assigned_signature && scope_of(gid) == member_record::link_local_scope;
  return is_ipoib(gid) || ((gid.prefix & reserved_flags) == 0 && !is_ours_to_give);
}

std::optional<Gid> broadcast_gid_for(const Gid& gid) {
  constexpr std::uint64_t scope_and_p_key = 0x000f'0000'ffff'0000;
  Gid broadcast = default_broadcast;
  broadcast.prefix = (broadcast.prefix & ~scope_and_p_key) | (gid.prefix & scope_and_p_key);
  return is_ipoib(gid) && gid != broadcast ? std::optional(broadcast) : std::nullopt;
}

Gid assigned_gid(unsigned scope, std::uint64_t subnet_prefix, std::uint32_t serial) {
  const std::uint64_t head = 0xff10'0000U | scope << 16U | assigned_signature;
  return {.prefix = head << 32U | subnet_prefix >> 32U,
          .guid = Guid{subnet_prefix << 32U | serial}};
}

bool has_properties(const Record& group, const Pattern& request) {
  if (const auto key = request.get(member_record::p_key)) {
    const PKey own = group.get(member_record::p_key);
    if (partition_of(own) != partition_of(*key)) return false;
    if (!is_full_member(own) && !is_full_member(*key)) return false;
  }
  const std::initializer_list<wire::Bits> fields{member_record::q_key, member_record::traffic_class,
                                                 member_record::sl, member_record::flow_label,
                                                 member_record::hop_limit};
  return std::ranges::all_of(fields, [&](wire::Bits field) {
    return !request.has(field) || request.wanted.get_bits(field) == group.get_bits(field);
  });
}

bool meets_selectors(const Record& group, const Pattern& request) {
  using member_record::mtu;
  using member_record::rate;
  return Demand::of_mtu(request, mtu).accepts(group.get(mtu.value())) &&
         Demand::of_rate(request, rate).accepts(group.get(rate.value()));
}

bool can_take_part(const Record& group, const fabric::Port& port) {
  const unsigned port_mtu = raw(port.info.get(wire::port_info::neighbor_mtu));
  return group.get(member_record::mtu.value()) <= port_mtu &&
         is_no_faster(group.get(member_record::rate.value()),
                      rate_code(hundreds_of_megabits(port.rate()))) &&
         is_member(port, group.get(member_record::p_key));
}

}  // namespace ibtwin::manager
