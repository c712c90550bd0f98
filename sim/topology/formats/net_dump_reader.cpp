// Reads ibdiagnet's net_dump: a table of ports for each switch.
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "sim/topology/formats/port_list.hpp"
#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/formats/text/transcript.hpp"

namespace ibtwin::topology {
namespace {

/// The cells between colons. The last, a description in quotes, may hold colons itself.
std::vector<std::string_view> net_dump_cells(std::string_view line) {
  std::vector<std::string_view> cells;
  for (std::size_t colon = 0; (colon = line.find(':')) < line.find('"');) {
    cells.push_back(trim(line.substr(0, colon)));
    line.remove_prefix(colon + 1);
  }
  cells.push_back(trim(line));
  return cells;
}

bool is_switch_heading(std::string_view line) {
  const std::string_view after = line.substr(line.rfind('"') + 1);
  return line.starts_with('"') && after.starts_with(',') && contains_in_any_case(after, "0x") &&
         contains_in_any_case(after, "LID");
}

bool is_like_net_dump_line(std::string_view line) {
  if (line.starts_with('"')) return true;
  const std::vector<std::string_view> cells = net_dump_cells(line);
  // A time of day in a banner has colons too, but no blanks around them.
  return cells.size() > 1 && cells[0].find(' ') == std::string_view::npos &&
         Cursor(cells[1]).take_digits() && cells[1].size() <= 3 &&
         (cells.size() > 3 || line[cells[0].size()] != ':');
}

std::string_view unquoted(std::string_view text) {
  if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"'))
    throw Error(fmt::format("expected a description in double quotes, found {}", excerpt(text)));
  return trim(text.substr(1, text.size() - 2));
}

template <class Read>
auto whole_cell(std::string_view cell, Read read) {
  Cursor cursor(cell);
  const auto value = read(cursor);
  cursor.expect_end();
  return value;
}

class NetDumpReader {
 public:
  std::deque<PortRow> rows;

  void read(const Line& line) {
    if (line.text.starts_with('"')) return read_heading(line.text);
    if (!switch_) throw Error("a port's line must follow a switch's heading");
    const std::vector<std::string_view> cells = net_dump_cells(line.text);
    if (cells.size() != columns_.size()) {
      throw Error(fmt::format("{}, but the table has {}", counted(cells.size(), "value"),
                              counted(columns_.size(), "column")));
    }
    const auto cell = [&](std::string_view column) {
      const auto found = std::ranges::find_if(
          columns_, [&](std::string_view name) { return same_in_any_case(name, column); });
      if (found == columns_.end()) throw Error(fmt::format("the table has no column {}", column));
      return cells[static_cast<std::size_t>(found - columns_.begin())];
    };
    PortRow row{.place = line.place, .type = NodeType::switch_node, .own = *switch_};
    row.own.label = cells[0];
    row.own.number = whole_cell(cell("IB#"), [](Cursor& cursor) {
      return static_cast<PortNumber>(cursor.expect_number("a port number", 1, max_ports));
    });
    if (!cell("Neighbor Guid").empty()) {
      const bool has_rate = !same_in_any_case(cell("LSA"), "N/A");
      if (has_rate) row.rate = rate_of(cell("LWA"), cell("LSA"));
      row.peer = ListedPort{.guid = whole_cell(cell("Neighbor Guid"), expect_guid),
                            .lid = whole_cell(cell("NLID"), expect_lid),
                            .description = unquoted(cell("Neighbor Description")),
                            .label = cell("N#")};
      if (row.peer->label.empty()) throw Error("the neighbor's port is missing");
    }
    rows.push_back(row);
  }

  /// The names of the columns look like a comment, since the first is "#".
  void read_comment(std::string_view text) {
    if (trim(text).starts_with(':') && contains_in_any_case(text, "IB#"))
      columns_ = net_dump_cells(text);
  }

 private:
  /// `"description", Mellanox, 0x0002c90200400000, LID 20`
  void read_heading(std::string_view line) {
    const std::size_t close = line.rfind('"');
    ListedPort heading{.description = unquoted(line.substr(0, close + 1))};
    Cursor cursor(line.substr(close + 1));
    cursor.expect_until("0x");
    heading.guid = expect_guid(cursor);
    cursor.expect(",");
    cursor.expect("LID");
    heading.lid = expect_lid(cursor);
    switch_ = heading;
  }

  std::optional<ListedPort> switch_;
  std::vector<std::string_view> columns_ = net_dump_cells(
      "# : IB# : Sta : PhysSta : MTU : LWA : LSA : FEC mode : Retran : Neighbor Guid : N# : NLID "
      ": Neighbor Description");
};

}  // namespace

bool is_net_dump_line(std::string_view line) { return is_switch_heading(line); }

Topology read_net_dump(std::string_view text, std::string_view file_name,
                       const ReadOptions& options) {
  NetDumpReader reader;
  read_lines(text, file_name, options,
             {.expected = "a switch's heading or a port's line",
              .claims = is_like_net_dump_line,
              .read = [&](const Line& line) { reader.read(line); },
              .comment = [&](std::string_view comment) { reader.read_comment(comment); }});
  return assemble(std::move(reader.rows), AdapterRows::never, file_name, options);
}

}  // namespace ibtwin::topology
