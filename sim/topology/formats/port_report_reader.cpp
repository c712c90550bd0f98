// Reads the output of `ibnetdiscover -p`.
#include <fmt/format.h>

#include "sim/topology/formats/port_list.hpp"
#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/formats/text/transcript.hpp"

namespace ibtwin::topology {
namespace {

/// `SW 12 3 0x0002c90200400000`
NodeType read_reported_port(Cursor& cursor, ListedPort& port) {
  const std::string_view tag = cursor.take_word();
  const auto type = node_type_of_tag(tag);
  if (!type) throw Error(fmt::format("expected SW, CA or RT, found {}", excerpt(tag)));
  port.lid = expect_lid(cursor);
  port.number = static_cast<PortNumber>(cursor.expect_number("a port number", 1, max_ports));
  port.guid = expect_guid(cursor);
  return *type;
}

std::string_view without_ends(std::string_view text, char open, char close) {
  if (text.size() < 2 || text.front() != open || text.back() != close) {
    throw Error(fmt::format("expected {}...{}, found {}", open, close, excerpt(text)));
  }
  return text.substr(1, text.size() - 2);
}

/// `PORT 4x EDR - PORT ( 'own' - 'peer' )`, or for a port that is down `PORT 4x SDR 'own'`
PortRow read_report_row(const Line& line) {
  PortRow row{.place = line.place};
  Cursor cursor(line.text);
  row.type = read_reported_port(cursor, row.own);
  const std::string_view width = cursor.take_word();
  const std::string_view speed = cursor.take_word();
  if (!cursor.take("-")) {
    row.own.description = without_ends(cursor.rest(), '\'', '\'');
    return row;
  }
  row.rate = rate_of(width, speed);
  read_reported_port(cursor, row.peer.emplace());
  const std::string_view both =
      without_ends(trim(without_ends(cursor.rest(), '(', ')')), '\'', '\'');
  constexpr std::string_view between = "' - '";
  const std::size_t middle = both.find(between);
  if (middle == std::string_view::npos) {
    throw Error(fmt::format("expected two descriptions, found {}", excerpt(cursor.rest())));
  }
  row.own.description = both.substr(0, middle);
  row.peer->description = both.substr(middle + between.size());
  return row;
}

bool is_like_report_line(std::string_view line) {
  Cursor cursor(line);
  const bool has_tag = node_type_of_tag(cursor.take_word()).has_value();
  return (has_tag && cursor.at_end()) || line.find("' - '") != std::string_view::npos ||
         (cursor.take_digits() && (has_tag || (cursor.take_digits() && cursor.take("0x"))));
}

}  // namespace

bool is_port_report_line(std::string_view line) {
  Cursor cursor(line);
  return node_type_of_tag(cursor.take_word()) && cursor.take_digits() && cursor.take_digits() &&
         cursor.take("0x");
}

Topology read_port_report(std::string_view text, std::string_view file_name,
                          const ReadOptions& options) {
  std::deque<PortRow> rows;
  read_lines(text, file_name, options,
             {.expected = "a port's line that begins with SW, CA or RT",
              .claims = is_like_report_line,
              .read = [&](const Line& line) { rows.push_back(read_report_row(line)); }});
  return assemble(std::move(rows), AdapterRows::always, file_name, options);
}

}  // namespace ibtwin::topology
