#include "sim/manager/sa/table_records.hpp"

#include "sim/manager/sa/port_records.hpp"

namespace ibtwin::manager {

using fabric::Node;
using fabric::Port;
using fabric::PortId;

namespace {

struct BlockFields {
  wire::Field<unsigned> asked;
  wire::Field<unsigned> answered = asked;
};

/// Adds the blocks of a table with `size` entries.
template <class Entry, class Read>
void add_blocks(Query& query, Record record, BlockFields fields, wire::Field<Entry> entry,
                std::size_t size, Read read) {
  if (size == 0) return;
  const unsigned per_block = wire::table::entries_per_block(entry);
  const auto [first, end] = query.narrow(fields.asked, 0, (size - 1) / per_block);
  for (unsigned block = first; block < end; ++block) {
    record.set(fields.answered, block);
    for (unsigned offset = 0; offset < per_block; ++offset) {
      record.set(sa::within(sa::table_offset, entry[offset]), read(block * per_block + offset));
    }
    query.add(record);
  }
}

/// An adapter's LID names its port already, so there the port number that was asked is ignored.
template <class Visit>
void for_numbered_ports(Query& query, wire::Field<PortNumber> field, Visit visit) {
  const std::optional<PortNumber> number = query.take(field);
  query.for_end_ports([&](PortId id, Record record) {
    const bool is_switch = query.fabric.node_of(id).is_switch();
    for (const Port& port : ports_behind(query.fabric, id)) {
      if (is_switch && number && port.number != *number) continue;
      record.set(field, port.number);
      visit(port, record);
    }
  });
}

}  // namespace

Status find_linear_tables(Query& query) {
  query.for_end_ports([&](PortId id, const Record& record) {
    const Node& node = query.fabric.node_of(id);
    if (!node.is_switch()) return;
    add_blocks(query, record, {sa::linear_record::block}, wire::table::exit_port,
               raw(node.switch_info.get(wire::switch_info::linear_top)) + 1,
               [&](unsigned lid) { return node.linear_table[lid]; });
  });
  return Status::ok;
}

Status find_multicast_tables(Query& query) {
  namespace field = sa::multicast_table_record;
  query.for_end_ports([&](PortId id, Record record) {
    const Node& node = query.fabric.node_of(id);
    const unsigned masks = node.masks_per_group();
    const std::size_t groups = (node.multicast_table.written().size() + masks - 1) / masks;
    const Numbers positions = query.narrow(field::position, 0, masks - 1);
    for (unsigned position = positions.first; position < positions.end; ++position) {
      record.set(field::position, position);
      add_blocks(query, record, {field::block}, wire::table::port_mask, groups,
                 [&](unsigned group) {
                   return node.multicast_table[node.multicast_index(group, position)];
                 });
    }
  });
  return Status::ok;
}

Status find_p_key_tables(Query& query) {
  if (!query.is_trusted) return sa::request_invalid;
  for_numbered_ports(query, sa::p_key_record::port, [&](const Port& port, const Record& record) {
    const Node& node = query.fabric[port.node];
    if (port.state() == wire::PortState::down) return;
    const bool is_external = node.is_switch() && port.number != PortNumber::management;
    add_blocks(query, record, {sa::p_key_record::block, sa::p_key_record::answered_block},
               wire::table::p_key,
               is_external ? node.model->external_port_p_keys : node.model->p_keys,
               [&](unsigned index) { return port.tables().p_keys[index]; });
  });
  return Status::ok;
}

Status find_sl_to_vl_tables(Query& query) {
  namespace field = sa::sl_to_vl_record;
  query.for_end_ports([&](PortId id, Record record) {
    const Node& node = query.fabric.node_of(id);
    const auto numbers = [&](wire::Field<unsigned> which) {
      return node.is_switch() ? query.narrow(which, 0, node.port_count) : Numbers{0, 1};
    };
    const Numbers exits = numbers(field::exit);
    const Numbers entries = numbers(field::entry);
    for (unsigned exit = exits.first; exit < exits.end; ++exit) {
      const Port& port = ports_behind(query.fabric, id)[exit];
      record.set(field::exit, exit);
      for (unsigned entry = entries.first; entry < entries.end; ++entry) {
        record.set(field::entry, entry);
        record.set(field::mapping, port.sl_to_vl(port_number(entry)));
        query.add(record);
      }
    }
  });
  return Status::ok;
}

Status find_vl_arbitration_tables(Query& query) {
  namespace field = sa::vl_arbitration_record;
  for_numbered_ports(query, field::port, [&](const Port& port, Record record) {
    // Each priority has two blocks, and no port here fills more than the first.
    const std::array<wire::SmpData, 4> blocks{
        port.tables().low_priority, {}, port.tables().high_priority, {}};
    const auto [first, end] = query.narrow(field::block, 1, blocks.size());
    for (unsigned block = first; block < end; ++block) {
      record.set(field::block, block);
      record.put(sa::table_offset, blocks[block - 1]);
      query.add(record);
    }
  });
  return Status::ok;
}

}  // namespace ibtwin::manager
