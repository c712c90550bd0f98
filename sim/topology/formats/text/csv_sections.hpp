// The container of a db_csv file: tables of comma-separated values between START_X and END_X.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/topology/formats/text/transcript.hpp"

namespace ibtwin::topology {

/// Spreadsheets use all three, and fill short lines with them.
inline constexpr std::string_view csv_separators = ",;\t";

/// The cells of one row. Throws Error if a quote is not closed.
std::vector<std::string> split_cells(std::string_view line, char separator);

/// Columns are found by name, in any letter case, since ibdiagnet's versions order them
/// differently. The methods throw Error, without a place.
class CsvRow {
 public:
  using Columns = std::map<std::string, std::size_t, std::less<>>;

  CsvRow(Place where, const Columns& columns, std::vector<std::string> cells)
      : place(where), columns_(columns), cells_(std::move(cells)) {}

  Place place;

  [[nodiscard]] const std::string& text(std::string_view column) const;
  /// Empty if there is no such column, or ibdiagnet could not learn the value.
  [[nodiscard]] std::optional<std::uint64_t> find(std::string_view column,
                                                  std::uint64_t max = UINT64_MAX) const;
  [[nodiscard]] std::uint64_t number(std::string_view column, std::uint64_t min,
                                     std::uint64_t max) const;

 private:
  const Columns& columns_;
  std::vector<std::string> cells_;
};

class CsvSections {
 public:
  /// The text must outlive this.
  CsvSections(std::string_view text, std::string_view file_name, const ReadOptions& options);

  /// Names are in lower case.
  [[nodiscard]] bool has(const std::string& section) const { return sections_.contains(section); }
  void for_each_row(const std::string& section,
                    const std::function<void(const CsvRow&)>& read) const;

 private:
  /// The first line of each is its header.
  std::map<std::string, std::vector<Line>> sections_;
};

}  // namespace ibtwin::topology
