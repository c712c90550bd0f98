#include "sim/manager/sm/subnet.hpp"

#include <algorithm>

namespace ibtwin::manager {

using fabric::PortId;

void Subnet::index_guids() {
  by_guid.clear();
  by_guid.reserve(found.end_ports.size());
  for (const PortId id : found.end_ports) by_guid.emplace(fabric[id].guid, id);
  for (const PortId id : found.end_ports) {
    for (const Guid alias : fabric[id].tables().alias_guids.written()) by_guid.emplace(alias, id);
  }
  by_guid.erase(Guid::none);
}

PortId Subnet::find(Guid guid) const {
  const auto entry = by_guid.find(guid);
  return entry == by_guid.end() ? PortId::none : entry->second;
}

PortId Subnet::find(const Gid& gid) const { return is_local(gid) ? find(gid.guid) : PortId::none; }

bool Subnet::contains(PortId end_port) const {
  return std::ranges::binary_search(found.end_ports, end_port);
}

wire::SmpData Subnet::sm_info(bool with_key) const {
  wire::SmpData info;
  info.set(wire::sm_info::guid, fabric[sm_port].guid);
  info.set(wire::sm_info::sm_key, with_key ? sm_key : 0);
  info.set(wire::sm_info::activity, activity);
  info.set(wire::sm_info::state, wire::SmState::master);
  return info;
}

}  // namespace ibtwin::manager
