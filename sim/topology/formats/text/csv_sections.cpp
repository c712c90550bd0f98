#include "sim/topology/formats/text/csv_sections.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sim/topology/formats/text/cursor.hpp"

namespace ibtwin::topology {
namespace {

/// The name after START_ or END_, in lower case.
std::optional<std::string> marker_name(std::string_view line, std::string_view prefix) {
  Cursor cursor(line);
  cursor.take("\"");
  if (!cursor.take(prefix)) return std::nullopt;
  const std::string_view name = cursor.rest().substr(0, cursor.rest().find_first_of("\",;\t"));
  if (cursor.rest().find_first_not_of("\",;\t ", name.size()) != std::string_view::npos) {
    return std::nullopt;
  }
  return lower_case(trim(name));
}

}  // namespace

// ibdiagnet does not double the quotes within a description, so a quote closes only before a
// separator. A library's strict reading would refuse such a file.
std::vector<std::string> split_cells(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (std::size_t index = 0; index < line.size(); ++index) {
    const char letter = line[index];
    const char next = index + 1 < line.size() ? line[index + 1] : separator;
    if (letter == separator && !is_quoted) {
      constexpr std::size_t max_cells = 20'000;  // More than a spreadsheet has.
      if (cells.size() == max_cells) throw Error(fmt::format("more than {} values", max_cells));
      cells.emplace_back();
    } else if (letter == '"' && (is_quoted ? next == separator : cells.back().empty())) {
      is_quoted = !is_quoted;
    } else if (is_quoted || letter != ' ' || !cells.back().empty()) {
      cells.back() += letter;
      if (letter == '"' && next == '"' && is_quoted) ++index;
    }
  }
  if (is_quoted) throw Error("a quote is not closed");
  return cells;
}

const std::string& CsvRow::text(std::string_view column) const {
  const auto found = columns_.find(lower_case(column));
  if (found == columns_.end()) throw Error(fmt::format("the section has no column {}", column));
  return cells_[found->second];
}

std::optional<std::uint64_t> CsvRow::find(std::string_view column, std::uint64_t max) const {
  const auto found = columns_.find(lower_case(column));
  if (found == columns_.end()) return std::nullopt;
  Cursor cursor(cells_[found->second]);
  if (cursor.at_end() || cursor.take("N/A") || cursor.take("NA") || cursor.take("-1") ||
      cursor.take("ERR") || cursor.take("0xfffffffffffffffe")) {
    return std::nullopt;
  }
  const std::uint64_t value = cursor.expect_number(column, 0, max);
  if (!cursor.at_end()) {
    throw Error(
        fmt::format("{} must be a whole number, not {}", column, excerpt(cells_[found->second])));
  }
  return value;
}

std::uint64_t CsvRow::number(std::string_view column, std::uint64_t min, std::uint64_t max) const {
  const std::string& cell = text(column);
  const auto value = find(column);
  if (!value || *value < min || *value > max) {
    throw Error(fmt::format("{} must be from {} to {}, not {}", column, min, max, excerpt(cell)));
  }
  return *value;
}

CsvSections::CsvSections(std::string_view text, std::string_view file_name,
                         const ReadOptions& options) {
  std::string name;
  std::vector<Line>* open = nullptr;
  Place place{file_name, 0};
  const bool ends_within_line = !text.ends_with('\n');
  while (!text.empty()) {
    ++place.line;
    const std::string_view line = take_line(text);
    if (line.find_first_not_of(csv_separators) == std::string_view::npos) continue;
    const auto started = marker_name(line, "start_");
    const auto ended = marker_name(line, "end_");
    if (open != nullptr && (started || (ended && *ended != name))) {
      throw PlacedError(place, fmt::format("expected the END_ line of section {}, found {}",
                                           excerpt(name), excerpt(line)));
    }
    if (started) {
      name = *started;
      // ibdiagnet repeats some sections that are not read here.
      if (has(name) && name == "nodes") throw PlacedError(place, "a second NODES section");
      open = &sections_[name];
    } else if (ended) {
      if (open == nullptr)
        throw PlacedError(place, fmt::format("{} has no START_ line", excerpt(line)));
      open = nullptr;
    } else if (open != nullptr && line[0] != '#' && !(text.empty() && ends_within_line)) {
      open->push_back({place, line});
    }
  }
  if (open != nullptr) {
    refuse_unless_partial(
        options, place,
        fmt::format("the file is incomplete: it ends within section {}", excerpt(name)),
        "the rest");
  }
}

void CsvSections::for_each_row(const std::string& section,
                               const std::function<void(const CsvRow&)>& read) const {
  const auto found = sections_.find(section);
  if (found == sections_.end() || found->second.empty()) return;
  const Line& header = found->second[0];
  const std::size_t first_separator = header.text.find_first_of(csv_separators);
  const char separator =
      first_separator == std::string_view::npos ? ',' : header.text[first_separator];
  CsvRow::Columns columns;
  std::size_t width = 0;
  const auto names = blaming(header.place, [&] { return split_cells(header.text, separator); });
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (trim(names[index]).empty()) continue;
    columns.emplace(lower_case(trim(names[index])), index);
    width = index + 1;
  }
  for (const Line& line : found->second) {
    if (line.text == header.text) continue;
    blaming(line.place, [&] {
      std::vector<std::string> cells = split_cells(line.text, separator);
      while (cells.size() > width && cells.back().empty()) cells.pop_back();
      if (cells.size() != width) {
        throw Error(fmt::format("{}, but the header on line {} has {}",
                                counted(cells.size(), "value"), header.place.line, width));
      }
      read(CsvRow(line.place, columns, std::move(cells)));
    });
  }
}

}  // namespace ibtwin::topology
