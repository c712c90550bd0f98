#include "sim/manager/sm/subnet.hpp"

#include <algorithm>

namespace ibtwin::manager {

using fabric::PortId;

namespace {

void index_guid(Subnet& subnet, Guid guid, PortId port) {
  if (guid == Guid::none) return;
  if (subnet.by_guid.emplace(guid, port).first->second != port) subnet.has_shared_guids = true;
}

}  // namespace

void Subnet::index_guids() {
  by_guid.clear();
  by_guid.reserve(found.end_ports.size());
  has_shared_guids = false;
  for (const PortId id : found.end_ports) index_guid(*this, fabric[id].guid, id);
  for (const PortId id : found.end_ports) {
    for (const Guid alias : fabric[id].tables().alias_guids.written()) index_guid(*this, alias, id);
  }
}

void Subnet::add(PortId end_port) {
  found.end_ports.insert(std::ranges::lower_bound(found.end_ports, end_port), end_port);
  lids.set_reachable(end_port, true);
  index_guid(*this, fabric[end_port].guid, end_port);
  for (const Guid alias : fabric[end_port].tables().alias_guids.written()) {
    index_guid(*this, alias, end_port);
  }
}

void Subnet::remove(PortId end_port) {
  found.end_ports.erase(std::ranges::lower_bound(found.end_ports, end_port));
  lids.set_reachable(end_port, false);
  by_guid.erase(fabric[end_port].guid);
  for (const Guid alias : fabric[end_port].tables().alias_guids.written()) by_guid.erase(alias);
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
