#include "sim/manager/sa/alias_guids.hpp"

namespace ibtwin::manager {

namespace guid_record = sa::guid_record;
using fabric::PortId;

namespace {

unsigned last_guid_block(const fabric::Port& port) {
  return (std::max(port.info.get(wire::port_info::guid_cap), 1U) - 1) /
         guid_record::guids_per_block;
}

void read_guids(Record& record, const fabric::Port& port, unsigned block) {
  record.set(guid_record::block, block);
  for (unsigned slot = 0; slot < guid_record::guids_per_block; ++slot) {
    record.set(guid_record::guid[slot], port.gid(block * guid_record::guids_per_block + slot).guid);
  }
}

}  // namespace

Status AliasGuids::serve(Query& query) {
  if (query.method == wire::Method::set || query.method == sa::remove) return change(query);
  if (!query.is_lookup()) return Status::unsupported_attribute;
  query.for_end_ports([&](PortId id, Record record) {
    for (unsigned block = 0; block <= last_guid_block(query.fabric[id]); ++block) {
      read_guids(record, query.fabric[id], block);
      query.add_if_matching(record);
    }
  });
  return Status::ok;
}

Status AliasGuids::change(Query& query) {
  const auto lid = query.get(sa::record_lid);
  const auto block = query.get(guid_record::block);
  if (!lid || !block) return sa::insufficient_components;
  const PortId id = subnet_.lids.owner(*lid);
  if (id == PortId::none || !query.may_see(id)) return sa::no_records;
  const fabric::Port& port = query.fabric[id];
  if (*block > last_guid_block(port)) return sa::no_records;

  const bool removes = query.method == sa::remove;
  std::vector<std::pair<unsigned, Guid>> changes;
  for (unsigned slot = 0; slot < guid_record::guids_per_block; ++slot) {
    const unsigned index = *block * guid_record::guids_per_block + slot;
    const auto guid = query.get(guid_record::guid[slot]);
    if (!guid || index >= port.info.get(wire::port_info::guid_cap)) continue;
    if (index == 0) return sa::request_invalid;
    if (removes && groups_.has_member(port.gid(index).guid)) return sa::denied;
    changes.emplace_back(index, *guid);
  }
  for (const auto& [index, guid] : changes) {
    if (removes) {
      write(id, index, Guid::none);
    } else if (guid == Guid::none) {
      if (port.gid(index).guid == Guid::none) write(id, index, next_free_guid());
    } else if (subnet_.find(guid) == PortId::none) {
      // A GUID that is in use is not written. The response shows the requester that.
      write(id, index, guid);
    }
  }
  Record record = query.wanted;
  read_guids(record, port, *block);
  query.add(record);
  return Status::ok;
}

void AliasGuids::write(PortId id, unsigned index, Guid guid) {
  fabric::Port& port = subnet_.fabric[id];
  if (const Guid old = port.gid(index).guid; old != port.guid && subnet_.find(old) == id) {
    subnet_.by_guid.erase(old);
  }
  port.writable_tables().alias_guids.set(index, guid);
  subnet_.fabric.note_port_change(id);
  if (guid != Guid::none) subnet_.by_guid.emplace(guid, id);
}

Guid AliasGuids::next_free_guid() {
  constexpr std::uint64_t open_fabrics_oui = 0x0014'0500'0000'0000;
  while (true) {
    const Guid guid{open_fabrics_oui | ++last_assigned_};
    if (subnet_.find(guid) == PortId::none) return guid;
  }
}

}  // namespace ibtwin::manager
