#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>
#include <utility>

#include "sim/topology/formats/readers.hpp"
#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/formats/text/transcript.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::topology {
namespace {

enum class TableLine : std::uint8_t {
  other,
  heading,
  fdbs_heading,
  multicast,
  legend,
  entry,
  footer
};

TableLine kind_of_table_line(std::string_view line) {
  Cursor cursor(line);
  if (cursor.take("0x")) return TableLine::entry;
  if (cursor.take("Multicast mlids")) return TableLine::multicast;
  if (contains_in_any_case(line, "of switch") || cursor.take("Unicast")) return TableLine::heading;
  if (contains_in_any_case(line, "dump_ucast_routes")) return TableLine::fdbs_heading;
  if (contains_in_any_case(line, "lids dumped")) return TableLine::footer;
  const Keyword first = cursor.take_letters();
  const bool is_legend = (first == "lid" && (cursor.take("out") || cursor.take(":"))) ||
                         (first == "port" && cursor.take("info")) || first == "mlid" ||
                         (first == "ports" && cursor.take(":")) || first == "plft" ||
                         (first.text.empty() && line.find_first_not_of("0123456789 ") == line.npos);
  if (is_legend) return TableLine::legend;
  return contains_in_any_case(line, "portguid") ? TableLine::entry : TableLine::other;
}

std::vector<End> end_ports(const Topology& topology) {
  std::vector<End> ends;
  for (const NodeId id : topology.nodes()) {
    const Node& node = topology.node(id);
    if (node.is_switch()) ends.push_back({id, PortNumber::management});
    for (unsigned number = 1; !node.is_switch() && number <= node.port_count(); ++number) {
      ends.push_back({id, port_number(number)});
    }
  }
  return ends;
}

class TablesReader {
 public:
  TablesReader(Topology& topology, std::string_view file_name, const ReadOptions& options)
      : topology_(topology), file_name_(file_name), options_(options) {}

  void read(const Line& line) {
    Cursor cursor(line.text);
    const TableLine kind = kind_of_table_line(line.text);
    if (kind == TableLine::entry) return read_entry(line.place, cursor);
    if (kind == TableLine::legend) return;
    if (kind == TableLine::footer) return read_footer(line.place, cursor);
    check_finished(line.place);
    if (kind == TableLine::multicast) {
      if (!std::exchange(has_multicast_, true))
        warn(options_, line.place, "left out the multicast tables");
      open_ = {.place = line.place};
      return;
    }
    cursor.expect_until(kind == TableLine::heading ? " guid " : "switch ");
    begin_table(line.place, expect_guid(cursor));
    open_->has_footer = kind == TableLine::heading;
  }

  void finish() {
    if (open_) check_finished(open_->place);
    if (tables_.empty()) {
      throw PlacedError({file_name_},
                        "no tables for this topology; expected the output of dump_fts or ibroute, "
                        "or OpenSM's opensm-lfts.dump");
    }
    assign_lids();
    std::vector<ForwardingTable>& kept = topology_.presets().tables;
    std::erase_if(kept, [&](const ForwardingTable& table) { return tables_.contains(table.node); });
    for (auto& [node, exits] : tables_) kept.push_back({node, std::move(exits)});
    const auto switches = static_cast<std::size_t>(std::ranges::count_if(
        topology_.nodes(), [&](NodeId id) { return topology_.node(id).is_switch(); }));
    if (kept.size() < switches) {
      warn(options_, {file_name_},
           fmt::format("no table for {} of {}", switches - kept.size(),
                       counted(switches, "switch")));
    }
  }

 private:
  struct OpenTable {
    Place place;
    /// Empty for one that is passed over.
    std::optional<NodeId> node;
    bool has_footer = false;
    std::size_t entries = 0;
  };
  struct Owner {
    Guid guid = Guid::none;
    std::size_t line = 0;
  };

  void begin_table(Place place, Guid guid) {
    open_ = {.place = place, .node = topology_.find(guid)};
    if (!open_->node || !topology_.node(*open_->node).is_switch()) {
      open_->node.reset();
      refuse_unless_partial(options_, place,
                            fmt::format("the topology has no switch {:#018x}", raw(guid)),
                            "its table");
    } else if (!tables_.try_emplace(*open_->node).second) {
      throw PlacedError(place, fmt::format("a second table for switch {:#018x}", raw(guid)));
    }
  }

  void check_finished(Place place) {
    if (!open_ || !open_->has_footer) return;
    refuse_unless_partial(
        options_, place,
        fmt::format("the table of line {} is incomplete: it has no \"lids dumped\" line",
                    open_->place.line),
        "its other entries");
  }

  void read_footer(Place place, Cursor cursor) {
    const std::uint64_t count = cursor.expect_number("the number of LIDs", 0, UINT32_MAX);
    // OpenSM gives the highest LID instead, and does not say "valid".
    if (open_ && open_->node && cursor.take("valid") && count != open_->entries) {
      refuse_unless_partial(options_, place,
                            fmt::format("the table has {} LIDs, not {}", open_->entries, count),
                            "the others");
    }
    open_.reset();
  }

  /// `0x0001 003 : (Switch portguid 0x...: 'description')`
  void read_entry(Place place, Cursor cursor) {
    if (!open_) throw Error("an entry must follow a \"Unicast lids\" line");
    if (!open_->node) return;
    const auto lid = cursor.expect_hex("a LID", 0, raw(Lid::first_multicast) - 1U);
    cursor.take(":");
    if (cursor.take("UNREACHABLE")) return;
    const auto exit = static_cast<PortNumber>(cursor.expect_number("a port number", 0, UINT8_MAX));
    const Node& node = topology_.node(*open_->node);
    if (exit != PortNumber::none && raw(exit) > node.port_count()) {
      throw Error(fmt::format("\"{}\" has no port {}; its ports are 0 to {}", node.id, raw(exit),
                              node.port_count()));
    }
    // What follows a quote is a description.
    Cursor about(cursor.rest().substr(0, cursor.rest().find('\'')));
    if (contains_in_any_case(about.rest(), "portguid")) {
      about.expect_until("portguid");
      note_owner(place, lid, expect_guid(about));
    } else if (exit == PortNumber::management) {
      note_owner(place, lid, node.ports[0].guid);
    }
    ++open_->entries;
    if (exit == PortNumber::none) return;
    std::vector<PortNumber>& exits = tables_[*open_->node];
    exits.resize(std::max(exits.size(), lid + 1), PortNumber::none);
    if (std::exchange(exits[lid], exit) != PortNumber::none) {
      throw Error(fmt::format("a second entry for LID {:#06x}", lid));
    }
  }

  void note_owner(Place place, std::size_t lid, Guid guid) {
    if (lid == 0 || guid == Guid::none) return;
    owners_.resize(std::max(owners_.size(), lid + 1));
    Owner& owner = owners_[lid];
    if (owner.guid == Guid::none) owner = {guid, place.line};
    if (owner.guid != guid) {
      throw Error(fmt::format("LID {:#06x} belongs to port {:#018x} on line {}", lid,
                              raw(owner.guid), owner.line));
    }
  }

  struct LidRange {
    std::size_t first = 0;
    unsigned lmc = 0;
    std::size_t line = 0;
  };

  [[nodiscard]] std::unordered_map<Guid, LidRange> lid_ranges() const {
    std::unordered_map<Guid, LidRange> ranges;
    for (std::size_t lid = 1; lid < owners_.size(); ++lid) {
      const Owner& owner = owners_[lid];
      if (owner.guid == Guid::none) continue;
      LidRange& range = ranges.try_emplace(owner.guid, LidRange{lid, 0, owner.line}).first->second;
      range.lmc = static_cast<unsigned>(std::bit_width(lid ^ range.first));
      if (range.lmc > max_lmc || range.first % (1U << range.lmc) != 0) {
        throw PlacedError(
            {file_name_, owner.line},
            fmt::format("port {:#018x} has LIDs {:#06x} and {:#06x}, which no LMC joins",
                        raw(owner.guid), range.first, lid));
      }
    }
    return ranges;
  }

  void assign_lids() {
    auto ranges = lid_ranges();
    for (const End end : end_ports(topology_)) {
      const Port& port = topology_.port(end);
      if (const auto found = ranges.extract(port.guid)) {
        const LidRange& range = found.mapped();
        // A table without destinations names the first LID alone.
        const bool is_same = raw(port.lid) == range.first;
        topology_.set_address(end, static_cast<Lid>(range.first),
                              std::max(range.lmc, is_same ? port.lmc : 0));
      } else if (raw(port.lid) < owners_.size() && owners_[raw(port.lid)].guid != Guid::none) {
        topology_.set_address(end, Lid::none, 0);
      }
    }
    if (ranges.empty()) return;
    const auto first =
        std::ranges::min_element(ranges, {}, [](const auto& entry) { return entry.second.line; });
    warn(options_, {file_name_, first->second.line},
         fmt::format("the tables route to {} that the topology lacks, such as {:#018x}",
                     counted(ranges.size(), "port"), raw(first->first)));
  }

  Topology& topology_;
  std::string_view file_name_;
  const ReadOptions& options_;
  std::optional<OpenTable> open_;
  bool has_multicast_ = false;
  std::map<NodeId, std::vector<PortNumber>> tables_;
  /// By LID.
  std::vector<Owner> owners_;
};

}  // namespace

void read_tables(Topology& topology, File file, const ReadOptions& options) {
  const std::string text = transcript_of(std::move(file.bytes), file.name);
  TablesReader reader(topology, file.name, options);
  read_lines(text, file.name, options,
             {.expected = "a table's heading or entry",
              .claims =
                  [](std::string_view line) {
                    return kind_of_table_line(line) != TableLine::other &&
                           !Cursor(line).take("SubnGet");
                  },
              .read = [&](const Line& line) { reader.read(line); }});
  reader.finish();
}

}  // namespace ibtwin::topology
