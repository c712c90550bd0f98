// Joining multicast groups.
#include "sim/host/cm/cm_file.hpp"
#include "sim/host/cm/id.hpp"
#include "sim/wire/packet_headers.hpp"

namespace ibtwin::host::cm {

/// RFC 4391, section 4. The UDP port space has a signature of its own, and so stays out of IPoIB's
/// groups.
Gid Id::group_gid_of(const SocketAddress& group) const {
  constexpr std::uint64_t assigned_by_sa = 0xff10'a01b;
  const Gid given = to_gid(group.bytes);
  if (group.is_any()) return {};
  if (group.family == AF_IB || (given.prefix >> 32U & 0xfff0'ffffU) == assigned_by_sa) return given;

  const bool is_ipv4 = group.family == AF_INET;
  const std::uint64_t signature =
      (is_ipv4 ? 0x4000U : 0x6000U) | (space_ == PortSpace::udp ? 0x01U : 0x1bU);
  const std::uint64_t prefix =
      std::uint64_t{0xff12} << 48U | signature << 32U | std::uint64_t{raw(port_->p_key())} << 16U;
  if (is_ipv4) return {.prefix = prefix, .guid = Guid{raw(group.ip()) & 0x0fff'ffffU}};
  return {.prefix = prefix | (given.prefix & 0xffffU), .guid = given.guid};
}

std::errc Id::join(const SocketAddress& group, unsigned join_state, std::uint64_t user_name,
                   std::uint32_t membership) {
  const bool has_address = state_ == State::bound || state_ == State::address_resolved;
  if (port_ == nullptr || !has_address || qp_type_ != QpType::ud)
    return std::errc::invalid_argument;
  if (q_key_ == 0) q_key_ = default_q_key();
  JoinRequest request{.group = group_gid_of(group), .join_state = join_state};
  if (space_ != PortSpace::ipoib) request.q_key = q_key_;
  Membership& added = memberships[membership];
  added.user_handle = user_name;
  added.member.emplace(port_->groups(), request, [this, membership, group](const SaAnswer& answer) {
    on_join(membership, group, answer);
  });
  return ok;
}

void Id::on_join(std::uint32_t membership, const SocketAddress& group, const SaAnswer& answer) {
  rdma_ucm_event_resp event{.uid = memberships.at(membership).user_handle,
                            .id = membership,
                            .event = raw(EventType::multicast_error),
                            .status = static_cast<std::uint32_t>(-raw(answer.error))};
  const std::string what = fmt::format("Joining {} failed", group.text());
  if (answer.error == ok) {
    event.event = raw(EventType::multicast_join);
    event.param.ud = {.qp_num = wire::qp_number_mask,
                      .qkey = answer.record.get(wire::sa::member_record::q_key),
                      .ah_attr = port_->address_of_group(answer.record)};
  } else if (answer.error == std::errc::address_not_available) {
    report(FindingKind::cm_multicast,
           verbs::because("{}: {} is not in IPoIB's broadcast group. Its port must be active, an "
                          "SA must run, and partition {:#06x} needs the flag ipoib.",
                          what, port_->interface().name(), partition_of(port_->p_key())));
  } else if (answer.error != std::errc::network_reset) {
    report_sa_failure(FindingKind::cm_multicast, what, answer);
  }
  file->push({.owner = this, .membership = membership, .response = event});
}

}  // namespace ibtwin::host::cm
