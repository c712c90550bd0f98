// Reads UFM's NDT cabling plans: a CSV file with a row for each cable.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <unordered_map>

#include "sim/topology/formats/draft.hpp"
#include "sim/topology/formats/port_labels.hpp"
#include "sim/topology/formats/text/csv_sections.hpp"
#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/hosts.hpp"

namespace ibtwin::topology {

bool is_ndt_line(std::string_view line) {
  if (line.find_first_of(csv_separators) == std::string_view::npos ||
      !contains_in_any_case(line, "device")) {
    return false;
  }
  std::string letters = lower_case(line);
  std::erase_if(letters,
                [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return letters.find("startdevice") != std::string::npos &&
         letters.find("enddevice") != std::string::npos;
}

namespace {

struct PlannedEnd {
  NodeType type = NodeType::switch_node;
  std::string name;
  PortNumber port{1};
  bool is_in_director = false;
};

/// "#Fields:Start Device" and "start_device" both become "startdevice".
std::string ndt_column_name(std::string_view cell) {
  std::string name = lower_case(cell.substr(cell.rfind(':') + 1));
  std::erase_if(name, [](char letter) { return letter < 'a' || letter > 'z'; });
  return name;
}

std::string_view last_word(std::string_view text) { return text.substr(text.rfind(' ') + 1); }

/// `Blade 16_Port 2/20` is port 20 of the second chip of leaf board 16.
PlannedEnd director_end(std::string_view device, Cursor port) {
  const auto board = port.expect_number("a blade's number", 1, UINT8_MAX);
  port.take("_");
  port.expect("Port");
  const auto chip = port.expect_number("a chip's number", 1, UINT8_MAX);
  port.expect("/");
  const auto number = static_cast<PortNumber>(port.expect_number("a port number", 1, max_ports));
  port.expect_end();
  return {.name = fmt::format("{}/L{:02}/U{}", device, board, chip),
          .port = number,
          .is_in_director = true};
}

/// `IB Port 3` is the third adapter of a server. The device's cell may repeat it.
PlannedEnd server_end(std::string_view device, std::string_view port) {
  Cursor cursor(port);
  cursor.expect_until("Port");
  const auto number = cursor.expect_number("an adapter's number", 1, UINT8_MAX);
  cursor.expect_end();
  std::string host(trim(device.substr(0, find_in_any_case(device, port))));
  std::ranges::replace(host, ' ', '-');
  return {.type = NodeType::adapter, .name = fmt::format("{} HCA-{}", host, number)};
}

/// The port's cell tells a switch from a host, unless the device's cell describes an adapter.
PlannedEnd planned_end(std::string_view device, std::string_view port) {
  if (device.empty() || port.empty()) throw Error("a cable's end needs a device and a port");
  Cursor cursor(port);
  if (names_adapter(last_word(port))) {
    const bool names_host = port.find(' ') != std::string_view::npos;
    return {.type = NodeType::adapter,
            .name = names_host ? std::string(port) : fmt::format("{} {}", device, port)};
  }
  if (cursor.take("Blade")) return director_end(device, cursor);
  if (cursor.take("IB")) return server_end(device, port);
  cursor.take("Port");
  const auto number = port_of_label(cursor.rest());
  if (!number) {
    throw Error(fmt::format(
        "unknown port {}; write Port 7, Port 1/4/1, Blade 2_Port 1/7, or an adapter as HOST mlx5_0",
        excerpt(port)));
  }
  const bool is_adapter =
      (device != last_word(device) && names_adapter(last_word(device))) || cursor.take("B");
  return {.type = is_adapter ? NodeType::adapter : NodeType::switch_node,
          .name = std::string(device),
          .port = *number};
}

/// In Mb/s as UFM has it, with any grouping of the digits; or as 200G, HDR or 2xHDR.
std::optional<Rate> planned_rate(std::string_view cell) {
  if (cell.empty() || same_in_any_case(cell, "N/A")) return std::nullopt;
  for (const std::string& text : {std::string(cell), fmt::format("4x{}", cell)}) {
    if (const auto rate = parse_rate(text)) return rate;
  }
  std::string plain(cell);
  // A spreadsheet writes 2.00E+05 where its column is narrow.
  if (contains_in_any_case(cell, "E+"))
    plain = fmt::format("{:.0f}", std::strtod(plain.c_str(), nullptr));
  if (plain.ends_with(".0") || plain.ends_with(".00")) plain.erase(plain.rfind('.'));
  std::erase_if(plain, [](char letter) {
    return std::string_view(",.' ").find(letter) != std::string_view::npos;
  });
  for (unsigned index = 0; index <= raw(Speed::xdr); ++index) {
    const Rate rate{Width::x4, static_cast<Speed>(index)};
    Cursor cursor(plain);
    if (cursor.take(std::to_string(hundreds_of_megabits(rate) / 10)) &&
        (cursor.at_end() || cursor.rest() == "000" || cursor.take("G"))) {
      return rate;
    }
  }
  throw Error(
      fmt::format("unknown Speed {}; write it as 200000 (Mb/s), 200G or 4xHDR", excerpt(cell)));
}

class NdtReader {
 public:
  NdtReader(std::string_view file_name, const ReadOptions& options)
      : options_(options), draft_(file_name, options) {}

  /// A header may come again, since sites keep one file for the hosts and one for the switches.
  void read(Place place, std::string_view row) {
    if (is_ndt_line(row)) return read_header(row);
    if (columns_.empty() || trim(row).starts_with('#')) return;
    cells_ = split_cells(row, separator_);
    const auto is_blank_cell = [&](const char* column) { return cell(column).empty(); };
    // UFM lists a port at the edge of a subnet without a peer. A note has one cell.
    if (is_blank_cell("enddevice") && is_blank_cell("endport") &&
        (is_blank_cell("startport") || cells_.size() > columns_["endport"])) {
      return;
    }
    if (!is_infiniband(cell("linktype"))) return other_links_.push_back(place);
    const PlannedEnd one = planned_end(cell("startdevice"), cell("startport"));
    const PlannedEnd other = planned_end(cell("enddevice"), cell("endport"));
    const std::optional<Rate> rate = planned_rate(cell("speed"));
    cables_.push_back({place, {note(place, one), note(place, other)}, rate});
  }

  [[nodiscard]] char separator() const { return separator_; }

  Topology finish() && {
    for (const Planned& node : nodes_)
      draft_.add_planned(node.place, node.type, node.name, node.ports);
    for (const auto& [place, link, rate] : cables_) {
      const bool is_repeated = draft_.is_listed(link.one);
      draft_.state_cable(place, link.one, link.other);
      if (is_repeated && !rate) continue;
      for (const End end : {link.one, link.other}) draft_.set_rate(place, end, rate);
    }
    if (!other_links_.empty()) {
      warn(options_, other_links_[0],
           fmt::format("left out {} whose LinkType is not InfiniBand",
                       counted(other_links_.size(), "row")));
    }
    if (first_director_) {
      warn(options_, *first_director_,
           "a plan does not describe a director's inside, so its leaf chips are not joined");
    }
    return std::move(draft_).finish();
  }

 private:
  struct Planned {
    Place place;
    NodeType type{};
    std::string name;
    unsigned ports = 0;
  };
  struct Cable {
    Place place;
    Link link;
    std::optional<Rate> rate;
  };

  static bool is_infiniband(std::string_view type) {
    constexpr std::array others{"mgmt", "management", "console", "serial", "power", "ethernet"};
    return std::ranges::none_of(
        others, [&](const char* other) { return contains_in_any_case(type, other); });
  }

  void read_header(std::string_view row) {
    separator_ = *std::ranges::max_element(
        csv_separators, {}, [&](char separator) { return std::ranges::count(row, separator); });
    columns_.clear();
    std::size_t index = 0;
    for (const std::string& name : split_cells(row, separator_))
      columns_.emplace(ndt_column_name(name), index++);
    for (const char* needed : {"StartDevice", "StartPort", "EndDevice", "EndPort"}) {
      if (!columns_.contains(lower_case(needed)))
        throw Error(fmt::format("the cabling plan has no column {}", needed));
    }
  }

  [[nodiscard]] std::string_view cell(const std::string& column) const {
    const auto found = columns_.find(column);
    const bool is_there = found != columns_.end() && found->second < cells_.size();
    return is_there ? trim(cells_[found->second]) : std::string_view();
  }

  /// As in UFM, letter case does not matter in names.
  End note(Place place, const PlannedEnd& end) {
    const auto [entry, is_new] =
        by_name_.try_emplace(lower_case(end.name), static_cast<NodeId>(nodes_.size()));
    if (is_new) nodes_.push_back({place, end.type, end.name});
    Planned& node = nodes_[raw(entry->second)];
    if (node.type != end.type) {
      throw Error(
          fmt::format("\"{}\" is another kind of node on line {}", end.name, node.place.line));
    }
    node.ports = std::max<unsigned>(node.ports, raw(end.port));
    if (end.is_in_director && !first_director_) first_director_ = place;
    return {entry->second, end.port};
  }

  const ReadOptions& options_;
  Draft draft_;
  char separator_ = ',';
  std::map<std::string, std::size_t> columns_;
  std::vector<std::string> cells_;
  std::vector<Planned> nodes_;
  std::unordered_map<std::string, NodeId> by_name_;
  std::vector<Cable> cables_;
  std::vector<Place> other_links_;
  std::optional<Place> first_director_;
};

/// Where the row at the start of the text ends. A spreadsheet quotes a cell of several lines.
std::size_t row_length(std::string_view text, char separator) {
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n' && !is_quoted) return at;
    const bool may_open = at == 0 || text[at - 1] == separator || text[at - 1] == '"';
    if (text[at] == '"') is_quoted = !is_quoted && may_open;
  }
  return text.size();
}

}  // namespace

Topology read_ndt(std::string_view text, std::string_view file_name, const ReadOptions& options) {
  NdtReader reader(file_name, options);
  for (Place place{file_name}; !text.empty();) {
    // Blanks stay, since a tab at the start of a row is an empty cell.
    const std::string_view row = text.substr(0, row_length(text, reader.separator()));
    text.remove_prefix(std::min(text.size(), row.size() + 1));
    blaming(place, [&] { reader.read(place, row.substr(0, row.find_last_not_of(' ') + 1)); });
    place.line += 1 + static_cast<std::size_t>(std::ranges::count(row, '\n'));
  }
  return std::move(reader).finish();
}

}  // namespace ibtwin::topology
