#include "sim/topology/nearest.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>
#include <vector>

#include "sim/topology/formats/text/cursor.hpp"

namespace ibtwin::topology {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string nearest(std::string_view wanted, std::span<const std::string_view> candidates) {
  constexpr std::size_t shown = 3;
  // The work grows with the product of the lengths.
  constexpr std::size_t compared = 80;
  const std::string target = lower_case(wanted.substr(0, compared));
  std::set<std::tuple<bool, std::size_t, std::string_view>> best;
  for (const std::string_view candidate : candidates) {
    const std::string lower = lower_case(candidate.substr(0, compared));
    // A part of a long name is many edits away from it, and still what the user meant.
    best.emplace(lower.find(target) == std::string::npos, edit_distance(target, lower), candidate);
    if (best.size() > shown) best.erase(std::prev(best.end()));
  }
  std::string list;
  for (const auto& entry : best) {
    list.append(list.empty() ? "\"" : ", \"").append(std::get<std::string_view>(entry)) += '"';
  }
  return list;
}

std::string did_you_mean(std::string_view typed, std::span<const std::string> candidates) {
  std::string suggestion;
  // Two swapped letters count as two edits.
  std::size_t to_beat = 3 + typed.size() / 10;
  for (const std::string& candidate : candidates) {
    const std::size_t edits = edit_distance(lower_case(typed), candidate);
    if (edits >= to_beat || edits >= candidate.size()) continue;
    to_beat = edits;
    suggestion = " (did you mean " + candidate + "?)";
  }
  return suggestion;
}

}  // namespace ibtwin::topology
