// Reads the output of iblinkinfo, with or without -l.
#include <fmt/format.h>

#include <algorithm>

#include "sim/topology/formats/port_labels.hpp"
#include "sim/topology/formats/port_list.hpp"
#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/formats/text/transcript.hpp"

namespace ibtwin::topology {

bool is_link_info_line(std::string_view line);

namespace {

/// `Switch: 0x0002c90200400000 description:` or `CA: description:`
struct LinkInfoHeading {
  NodeType type{};
  Guid guid = Guid::none;
  std::string_view description;
};

LinkInfoHeading read_link_info_heading(std::string_view line) {
  Cursor cursor(line);
  const Keyword kind = cursor.take_letters();
  cursor.take(":");
  LinkInfoHeading heading;
  if (kind == "switch") {
    heading = {NodeType::switch_node, expect_guid(cursor)};
  } else if (kind == "ca" || kind == "router") {
    heading.type = kind == "ca" ? NodeType::adapter : NodeType::router;
  } else {
    throw Error(
        fmt::format("expected Switch:, CA:, Router: or a port's line, found {}", excerpt(line)));
  }
  if (!cursor.rest().ends_with(':')) throw Error("expected ':' after the node's description");
  heading.description = trim(cursor.rest().substr(0, cursor.rest().size() - 1));
  return heading;
}

/// Descriptions may hold quotes, so the last one closes.
std::string_view take_description(Cursor& cursor) {
  const std::string_view rest = cursor.rest();
  const std::size_t close = rest.rfind('"');
  if (!rest.starts_with('"') || close == 0) {
    throw Error(fmt::format("expected a description in double quotes, found {}", excerpt(rest)));
  }
  cursor = Cursor(rest.substr(close + 1));
  return trim(rest.substr(1, close - 1));
}

/// `12 3[  ]`, or from ibdiagnet with a label in place of the number: `12 1/2/1[  ]`
void read_lid_and_port(Cursor& cursor, ListedPort& port) {
  port.lid = expect_lid(cursor);
  const std::string_view word = cursor.rest().substr(0, cursor.rest().find_first_of("[ \t"));
  if (word.find_first_not_of("0123456789") == std::string_view::npos) {
    port.number = static_cast<PortNumber>(cursor.expect_number("a port number", 1, max_ports));
  } else {
    port.label = word;
    cursor.take(word);
    if (!cursor.rest().starts_with('['))
      throw Error(fmt::format("expected a port's number or label, found {}", excerpt(word)));
  }
  cursor.take_enclosed('[', ']');
}

/// `( Could be 4X Could be 106.25 Gbps)`
std::optional<Rate> read_could_be(Cursor cursor, Rate running) {
  constexpr std::string_view mark = "could be";
  Rate best = running;
  while (contains_in_any_case(cursor.rest(), mark)) {
    cursor.expect_until(mark);
    std::string_view word = cursor.take_word();
    word = word.substr(0, word.find(')'));
    const bool is_width = word.ends_with('X') || word.ends_with('x');
    if (const auto rate = is_width ? rate_of(word, "SDR") : rate_of("1x", word))
      best = {std::max(best.width, rate->width), std::max(best.speed, rate->speed)};
  }
  return best == running ? std::nullopt : std::optional(best);
}

/// `4X 25.78125 Gbps Active/ LinkUp`
std::optional<Rate> read_link_rate(std::string_view text) {
  Cursor cursor(text);
  const std::string_view width = cursor.take_word();
  return rate_of(width, contains_in_any_case(text, "fdr10") ? "FDR10" : cursor.take_word());
}

class LinkInfoReader {
 public:
  explicit LinkInfoReader(const ReadOptions& options) : options_(options) {}

  std::deque<PortRow> rows;

  void read(const Line& line) {
    if (is_link_info_line(line.text) || Cursor(line.text).take_digits()) {
      rows.push_back(read_row(line));
    } else {
      heading_ = read_link_info_heading(line.text);
    }
  }

 private:
  [[nodiscard]] PortRow read_row(const Line& line) const {
    PortRow row{.place = line.place};
    Cursor cursor(line.text);
    read_own_port(Cursor(cursor.expect_until("==(")), row);
    const std::string_view link = cursor.expect_until("==>");
    if (cursor.take("[")) return row;
    if (cursor.take("\"Port not available")) {
      warn(options_, line.place, "iblinkinfo could not reach the peer; left out the cable");
      return row;
    }
    row.rate = read_link_rate(link);
    ListedPort& peer = row.peer.emplace();
    if (Cursor(cursor).take("0x")) peer.guid = expect_guid(cursor);
    read_lid_and_port(cursor, peer);
    peer.description = take_description(cursor);
    if (row.rate) row.could_be = read_could_be(cursor, *row.rate);
    return row;
  }

  void read_own_port(Cursor cursor, PortRow& row) const {
    if (Cursor(cursor).take("0x")) row.own.guid = expect_guid(cursor);
    if (cursor.rest().starts_with('"')) {
      row.own.description = take_description(cursor);
    } else if (heading_) {
      row.type = heading_->type;
      row.own.description = heading_->description;
      if (row.own.guid == Guid::none) {
        row.own.guid = heading_->guid;
      } else if (row.type == NodeType::switch_node && row.own.guid != heading_->guid) {
        throw Error("an adapter's port must follow a CA: line");
      }
    } else {
      throw Error("a port's line must follow a Switch:, CA: or Router: line");
    }
    if (row.own.guid == Guid::none)
      throw Error("expected the port's GUID at the start of the line");
    read_lid_and_port(cursor, row.own);
    cursor.expect_end();
    if (!row.own.label.empty()) row.own.number = number_of_labelled(row.own);
  }

  /// A switch's ports are listed in order, which settles the labels that tell nothing by
  /// themselves.
  [[nodiscard]] PortNumber number_of_labelled(const ListedPort& port) const {
    if (const auto number = port_of_label(port.label)) return *number;
    if (rows.empty() || rows.back().own.guid != port.guid ||
        raw(rows.back().own.number) == max_ports) {
      throw Error(fmt::format("cannot tell which port has the label {}", excerpt(port.label)));
    }
    return port_number(raw(rows.back().own.number) + 1U);
  }

  const ReadOptions& options_;
  std::optional<LinkInfoHeading> heading_;
};

bool is_like_link_info_line(std::string_view line) {
  Cursor cursor(line);
  if (is_link_info_line(line) || line.find("==>") != std::string_view::npos) return true;
  if (cursor.take("0x") || (cursor.take_digits() && cursor.take_digits() && cursor.take("[")))
    return true;
  cursor = Cursor(line);
  const Keyword kind = cursor.take_letters();
  const bool has_colon = cursor.take(":");
  return (has_colon && (kind == "ca" || kind == "router" || line.ends_with(':'))) ||
         cursor.take("0x");
}

}  // namespace

bool is_link_info_line(std::string_view line) { return line.find("==(") != std::string_view::npos; }

Topology read_link_info(std::string_view text, std::string_view file_name,
                        const ReadOptions& options) {
  LinkInfoReader reader(options);
  read_lines(text, file_name, options,
             {.expected = "Switch:, CA:, Router: or a port's line",
              .claims = is_like_link_info_line,
              .read = [&](const Line& line) { reader.read(line); }});
  return assemble(std::move(reader.rows), AdapterRows::mostly, file_name, options);
}

}  // namespace ibtwin::topology
