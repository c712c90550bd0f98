// When a multicast group may be made, and who may join it (IBA vol. 1, 15.2.5.17; RFC 4391).
#pragma once

#include "sim/manager/sa/query.hpp"

namespace ibtwin::manager {

constexpr unsigned scope_of(const Gid& group) { return (group.prefix >> 48U) & 0xfU; }

/// The IPoIB broadcast group of the default partition, without its LID.
Record default_broadcast_group();

bool may_name_group(const Gid& gid);
/// For an IPoIB group other than the broadcast group itself, the broadcast group of its link.
std::optional<Gid> broadcast_gid_for(const Gid& gid);
/// The MGID that the SA gives to the `serial`-th group that was asked for without one.
Gid assigned_gid(unsigned scope, std::uint64_t subnet_prefix, std::uint32_t serial);

/// Whether the group has the keys, class, SL, flow and hop limit that the request names.
bool has_properties(const Record& group, const Pattern& request);
bool meets_selectors(const Record& group, const Pattern& request);
/// Whether the port is fast enough, and in the group's partition.
bool can_take_part(const Record& group, const fabric::Port& port);

}  // namespace ibtwin::manager
