#include "sim/what_if/hostlist.hpp"

#include <fmt/format.h>

#include <charconv>

#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::what_if {
namespace {

void check_name_count(std::size_t count) {
  if (count > topology::max_nodes)
    throw Error(fmt::format("the list of hosts has over {} names", topology::max_nodes));
}

/// For what stands between two brackets. A range is padded to the width of its first number.
std::vector<std::string> numbers_in(std::string_view ranges) {
  const auto refuse = [&] {
    throw Error(
        fmt::format("the list of hosts has [{}], where ranges such as [01-04,7] belong", ranges));
  };
  const auto number = [&](std::string_view digits) {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc{} || end != digits.data() + digits.size()) refuse();
    return std::uint64_t{value};
  };
  std::vector<std::string> numbers;
  for (std::size_t at = 0; at <= ranges.size();) {
    const std::size_t end = std::min(ranges.find(',', at), ranges.size());
    const std::string_view range = topology::trim(ranges.substr(at, end - at));
    const std::size_t dash = range.find('-');
    const std::string_view digits = range.substr(0, dash);
    const std::uint64_t first = number(digits);
    const std::uint64_t last = dash == range.npos ? first : number(range.substr(dash + 1));
    if (last < first) refuse();
    check_name_count(numbers.size() + last - first);
    for (std::uint64_t value = first; value <= last; ++value)
      numbers.push_back(fmt::format("{:0{}}", value, digits.size()));
    at = end + 1;
  }
  return numbers;
}

std::vector<std::string> with_endings(const std::vector<std::string>& starts,
                                      const std::vector<std::string>& endings) {
  check_name_count(starts.size() * endings.size());
  std::vector<std::string> names;
  for (const std::string& start : starts) {
    for (const std::string& ending : endings) names.push_back(start + ending);
  }
  return names;
}

}  // namespace

std::vector<std::string> expand_hostlist(std::string_view list) {
  std::vector<std::string> names;
  std::vector<std::string> begun{""};
  for (std::size_t at = 0; at <= list.size();) {
    const std::size_t stop = std::min(list.find_first_of("[, \t\r\n", at), list.size());
    for (std::string& name : begun) name += list.substr(at, stop - at);
    if (stop < list.size() && list[stop] == '[') {
      const std::size_t close = list.find(']', stop);
      if (close == list.npos) throw Error("the list of hosts has a [ without a ]");
      begun = with_endings(begun, numbers_in(list.substr(stop + 1, close - stop - 1)));
      at = close + 1;
      continue;
    }
    if (!begun[0].empty()) names.insert(names.end(), begun.begin(), begun.end());
    check_name_count(names.size());
    begun = {""};
    at = stop + 1;
  }
  return names;
}

}  // namespace ibtwin::what_if
