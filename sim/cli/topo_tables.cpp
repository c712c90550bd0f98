#include "sim/cli/topo_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "sim/arguments/words.hpp"
#include "sim/topology/checks/results.hpp"
#include "sim/topology/formats/reading.hpp"

namespace ibtwin::cli {
namespace {

using TopoJson = nlohmann::ordered_json;

/// A list within a row shows only its first names.
TopoJson shortened_row(TopoJson row) {
  constexpr std::size_t shown = 3;
  for (TopoJson& cell : row) {
    if (!cell.is_array() || cell.size() <= shown) continue;
    const std::size_t others = cell.size() - shown;
    cell.erase(cell.begin() + shown, cell.end());
    cell.push_back(fmt::format("and {} more", others));
  }
  return row;
}

/// The cables of a node that has gone or come are one row, so that they do not bury the others.
std::string cables_by_node(std::string_view word, const TopoJson& cables, const TopoJson& nodes,
                           std::size_t limit) {
  std::map<std::string, std::size_t> counts;
  for (const TopoJson& node : nodes) counts[node] = 0;
  TopoJson others = TopoJson::array();
  for (const TopoJson& cable : cables) {
    bool is_counted = false;
    for (const char* end : {"from", "to"}) {
      const std::string port = cable[end];
      const auto node = counts.find(port.substr(0, port.rfind(':')));
      if (node == counts.end()) continue;
      ++node->second;
      is_counted = true;
    }
    if (!is_counted) others.push_back(cable);
  }
  std::vector<TopoJson> whole;
  for (const auto& [node, count] : counts)
    whole.push_back({{fmt::format("{} node", word), node}, {"cables", count}});
  std::ranges::stable_sort(whole, std::greater(),
                           [](const TopoJson& row) { return row["cables"].get<std::size_t>(); });
  return fmt::format("{}: {}\n", word, topology::counted(cables.size(), "cable")) +
         indented_table(whole, limit) + indented_table(others, limit);
}

}  // namespace

std::string indented_table(const TopoJson& rows, std::size_t limit) {
  TopoJson shown = TopoJson::array();
  for (std::size_t index = 0; index < std::min(limit, rows.size()); ++index)
    shown.push_back(shortened_row(rows[index]));
  std::string text;
  for (const char letter : show_plainly(shown)) {
    if (text.empty() || text.back() == '\n') text += "  ";
    text += letter;
  }
  if (rows.size() > limit) text += fmt::format("  and {} more; see --limit\n", rows.size() - limit);
  return text;
}

std::string diff_as_text(const TopoJson& diff, std::size_t limit) {
  const auto section = [&](const char* key, std::string_view noun) {
    return fmt::format("{}: {}\n", key, topology::counted(diff[key].size(), noun)) +
           indented_table(diff[key], limit);
  };
  std::string text = cables_by_node("missing", diff["missing"], diff["missing_nodes"], limit) +
                     cables_by_node("added", diff["added"], diff["added_nodes"], limit) +
                     section("moved", "cable") + section("slower", "cable") +
                     section("replaced", "node") +
                     fmt::format("unchanged: {}\n", topology::counted(diff["unchanged"], "cable"));
  if (diff["not_compared"] == 0) return text;
  return text + fmt::format("not compared: {} inside directors\n",
                            topology::counted(diff["not_compared"], "link"));
}

std::string check_as_text(const TopoJson& check, std::size_t limit) {
  std::string text;
  for (const std::string_view name : topology::check_names) {
    const std::string key(name);
    std::string title = key;
    std::ranges::replace(title, '_', ' ');
    if (check["not_checked"].contains(key)) {
      text += fmt::format("{}: not checked, since {}\n", title,
                          check["not_checked"][key].get<std::string>());
    } else {
      text += fmt::format("{}: {}\n", title, check[key].size()) + indented_table(check[key], limit);
    }
  }
  return text;
}

}  // namespace ibtwin::cli
