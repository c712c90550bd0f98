#include "sim/firmware/table_attributes.hpp"

#include <bit>

namespace ibtwin::firmware {
namespace {

namespace table = wire::table;
using fabric::Port;
using wire::Status;

/// Writes one block if asked to, and reads it back. Entries beyond the capacity read as zero.
template <class Entry, class Read, class Write>
Status access_block(SmpRequest& request, wire::Field<Entry> entry, std::size_t block,
                    std::size_t capacity, Read read, Write write) {
  const unsigned count = table::entries_per_block(entry);
  if (block * count >= capacity) return Status::invalid_field;
  for (unsigned offset = 0; offset < count; ++offset) {
    const auto index = static_cast<unsigned>(block * count + offset);
    if (request.is_set && index < capacity) write(index, request.data.get(entry[offset]));
    request.data.set(entry[offset], index < capacity ? read(index) : Entry{});
  }
  return Status::ok;
}

struct PortRange {
  unsigned first;
  unsigned last;
};

/// A Set may address all ports at once (optimized SL-to-VL programming).
PortRange sl_to_vl_ports(const SmpRequest& request, unsigned number, unsigned all_bit) {
  if (request.is_set && request.modifier_bits(all_bit, 1) != 0) return {0, request.node.port_count};
  return {number, number};
}

Status guid_info(SmpRequest& request) {
  Port& port = request.fabric[request.end_port];
  return access_block(
      request, table::guid, request.modifier, port.info.get(wire::port_info::guid_cap),
      [&](unsigned index) { return port.gid(index).guid; },
      [&](unsigned index, Guid guid) {
        if (index != 0) port.writable_tables().alias_guids.set(index, guid);
      });
}

Status p_key_table(SmpRequest& request) {
  const unsigned number = request.node.is_switch() ? request.modifier_bits(16, 16) : 0;
  const auto id = request.port(number);
  if (!id) return Status::invalid_field;
  Port& port = request.fabric[*id];
  const topology::DeviceModel& model = *request.node.model;
  return access_block(
      request, table::p_key, request.modifier_bits(0, 16),
      number == 0 ? model.p_keys : model.external_port_p_keys,
      [&](unsigned index) { return port.tables().p_keys[index]; },
      [&](unsigned index, PKey key) {
        if (port.tables().p_keys[index] != key) port.writable_tables().p_keys.set(index, key);
      });
}

Status sl_to_vl_table(SmpRequest& request) {
  constexpr wire::Field<fabric::SlToVl> mapping{.bit = 0, .width = 64};
  const bool is_switch = request.node.is_switch();
  const unsigned exit = is_switch ? request.modifier_bits(0, 8) : 0;
  const unsigned entry = is_switch ? request.modifier_bits(8, 8) : 0;
  const auto named = request.port(exit);
  if (!named || entry > request.node.port_count) return Status::invalid_field;

  if (request.is_set) {
    const PortRange exits = is_switch ? sl_to_vl_ports(request, exit, 16) : PortRange{0, 0};
    const PortRange entries = is_switch ? sl_to_vl_ports(request, entry, 17) : PortRange{0, 0};
    for (unsigned out = exits.first; out <= exits.last; ++out) {
      Port& port = request.fabric[request.port(out).value_or(*named)];
      for (unsigned in = entries.first; in <= entries.last; ++in) {
        port.set_sl_to_vl(port_number(in), request.data.get(mapping));
      }
    }
  }
  request.data = {};
  request.data.set(mapping, request.fabric[*named].sl_to_vl(port_number(entry)));
  return Status::ok;
}

Status vl_arbitration_table(SmpRequest& request) {
  // Blocks 2 and 4 would hold the entries from 32 on, which no port here has.
  constexpr unsigned low_block = 1;
  constexpr unsigned high_block = 3;
  const auto id = request.port(request.node.is_switch() ? request.modifier_bits(0, 16) : 0);
  const unsigned block = request.modifier_bits(16, 16);
  if (!id || (block != low_block && block != high_block)) return Status::invalid_field;
  Port& port = request.fabric[*id];
  const auto member =
      block == low_block ? &fabric::PortTables::low_priority : &fabric::PortTables::high_priority;
  // The tables start alike on all ports, but a port has no bits for lanes beyond its VLCap.
  const unsigned lane_bits =
      std::bit_ceil(fabric::lanes_in(port.info.get(wire::port_info::vl_cap))) - 1;
  return access_block(
      request, table::arbitration_entry, 0, fabric::vl_arbitration_entries,
      [&](unsigned index) {
        return (port.tables().*member).get(table::arbitration_entry[index]) &
               (lane_bits << 8U | 0xffU);
      },
      [&](unsigned index, unsigned entry) {
        (port.writable_tables().*member).set(table::arbitration_entry[index], entry & 0xfffU);
      });
}

Status linear_forwarding_table(SmpRequest& request) {
  if (!request.node.is_switch()) return Status::unsupported_attribute;
  auto& entries = request.node.linear_table;
  return access_block(
      request, table::exit_port, request.modifier, request.node.model->linear_entries,
      [&](unsigned lid) { return entries[lid]; },
      [&](unsigned lid, PortNumber exit) { entries.set(lid, exit); });
}

Status multicast_forwarding_table(SmpRequest& request) {
  fabric::Node& node = request.node;
  if (!node.is_switch()) return Status::unsupported_attribute;
  const unsigned position = request.modifier_bits(28, 4);
  if (position >= node.masks_per_group()) return Status::invalid_field;
  const unsigned ports_here =
      std::min(fabric::ports_per_mask, node.port_count + 1 - position * fabric::ports_per_mask);
  return access_block(
      request, table::port_mask, request.modifier_bits(0, 9), node.model->multicast_entries,
      [&](unsigned group) { return node.multicast_table[node.multicast_index(group, position)]; },
      [&](unsigned group, std::uint16_t mask) {
        node.multicast_table.set(node.multicast_index(group, position),
                                 static_cast<std::uint16_t>(mask & ((1U << ports_here) - 1)));
      });
}

}  // namespace

std::optional<Status> answer_table_attribute(SmpRequest& request) {
  switch (raw(request.attribute)) {
    case raw(wire::smp::guid_info): return guid_info(request);
    case raw(wire::smp::p_key_table): return p_key_table(request);
    case raw(wire::smp::sl_to_vl_table): return sl_to_vl_table(request);
    case raw(wire::smp::vl_arbitration_table): return vl_arbitration_table(request);
    case raw(wire::smp::linear_forwarding_table): return linear_forwarding_table(request);
    case raw(wire::smp::multicast_forwarding_table): return multicast_forwarding_table(request);
    default: return std::nullopt;
  }
}

}  // namespace ibtwin::firmware
