#include "sim/cli/what_if_tables.hpp"

#include <algorithm>
#include <map>

#include "sim/arguments/words.hpp"
#include "sim/cli/topo_tables.hpp"
#include "sim/topology/formats/writers.hpp"

namespace ibtwin::cli {
namespace {

/// Names and OpenSM's words are users' text, which show_plainly makes harmless.
std::string titled_line(const std::string& title, const std::string& text) {
  return show_plainly({{title, text}});
}

std::string as_hostlist(const std::vector<std::string>& names, std::size_t limit) {
  constexpr std::size_t letters_per_row = 60;
  std::string text = topology::hostlist(names);
  if (text.size() <= letters_per_row * limit) return text;
  return text.substr(0, letters_per_row * limit) + "... (see --limit)";
}

std::string as_percent(const Json& fraction) {
  const double percent = 100 * fraction.get<double>();
  return fmt::format("{:.{}f}%", percent, percent > 0 && percent < 1 ? 2 : 1);
}

Json as_ratio(const Json& ratio) {
  return ratio.is_null() ? Json() : Json(fmt::format("{:.2f}:1", ratio.get<double>()));
}

std::string as_verdict(const Json& sound) {
  return sound.is_null() ? "not checked" : sound == true ? "sound" : "NOT SOUND";
}

Json engine_in(const Json& state) {
  if (state["fallback_from"].is_null()) return state["engine"];
  return fmt::format("{}, not {}", state["engine"].get<std::string>(),
                     state["fallback_from"].get<std::string>());
}

Json most_paths_in(const Json& state) {
  return state["hottest_links"].empty() ? Json() : state["hottest_links"][0]["paths"];
}

/// Hosts that lose and keep equally many ports share a line.
std::string degraded_hosts(const Json& hosts, std::size_t limit) {
  std::map<std::pair<unsigned, std::size_t>, std::vector<std::string>> groups;
  for (const Json& host : hosts)
    groups[{host["ports_left"].get<unsigned>(), host["ports_lost"].size()}].push_back(host["host"]);
  std::string text = fmt::format("hosts that lose adapters: {}\n", hosts.size());
  for (const auto& [counts, names] : groups) {
    const auto [left, lost] = counts;
    text += titled_line(fmt::format("  {} of {} ports left", left, left + lost),
                        as_hostlist(names, limit));
  }
  return text;
}

std::string losses_as_text(const Json& result, std::size_t limit) {
  const Json& lost = result["hosts_lost"];
  std::string text = show_plainly({{"without", result["without"]}}) +
                     fmt::format("hosts cut off: {} of {}\n", lost.size(), result["hosts"].dump());
  if (!lost.empty()) text += "  " + show_plainly(Json(as_hostlist(lost, limit)));
  return text + degraded_hosts(result["hosts_degraded"], limit) +
         fmt::format("capacity lost between switches: {} ({} of {} cables)\n",
                     as_percent(result["switch_capacity_lost"]),
                     result["switch_cables_lost"].dump(), result["switch_cables"].dump());
}

/// Without an outage there is only the present.
class Moments {
 public:
  explicit Moments(const Json& result) : result_(result) {
    if (!result["without"].empty()) titles_ = {{"before", "before"}, {"after", "after"}};
  }

  [[nodiscard]] std::string comparison() const {
    Json rows = Json::array();
    const auto add = [&](const char* title, const auto& value_of) {
      rows.push_back({{"", title}});
      for (const auto& [key, column] : titles_) rows.back()[column] = value_of(result_[key]);
    };
    add("worst oversubscription", [](const Json& state) {
      const Json& worst = state["oversubscription"];
      if (worst.is_null()) return Json();
      return Json(fmt::format("{} at {}{}", as_ratio(worst["ratio"]).get<std::string>(),
                              worst["pod"] == true ? "the pod of " : "",
                              worst["node"].get<std::string>()));
    });
    if (result_.contains("engines")) return show_plainly(rows);
    add("paths on the hottest link", most_paths_in);
    add("routing engine", engine_in);
    add("routing", [](const Json& state) { return as_verdict(state["sound"]); });
    return show_plainly(rows) + remarks(result_, "");
  }

  [[nodiscard]] std::string engines() const {
    Json rows = Json::array();
    std::string text;
    for (const Json& engine : result_["engines"]) {
      const std::string name = engine["name"];
      if (!engine["error"].is_null()) {
        const std::string error = engine["error"];
        text +=
            titled_line(name, error.substr(0, error.find(" It said:")) + " (--json has its log)");
        continue;
      }
      for (const auto& [key, title] : titles_) {
        rows.push_back({{"engine", name},
                        {"when", title},
                        {"routed by", engine_in(engine[key])},
                        {"hottest link", most_paths_in(engine[key])},
                        {"routing", as_verdict(engine[key]["sound"])}});
      }
      text += remarks(engine, name + ", ");
    }
    return show_plainly(rows) + text;
  }

  [[nodiscard]] std::string hottest_links(std::size_t limit) const {
    std::string text;
    for (const auto& [key, title] : titles_) {
      Json links = result_[key]["hottest_links"];
      if (links.empty()) continue;
      while (links.size() > limit) links.erase(links.size() - 1);
      text += fmt::format("hottest links {}:\n{}", title, indented_table(links, limit));
    }
    return text.empty() ? "" : '\n' + text;
  }

 private:
  /// Why OpenSM fell back, and why the routing is not sound. What has not changed is said once.
  [[nodiscard]] std::string remarks(const Json& states, const std::string& prefix) const {
    const auto fallback = [](const Json& state) {
      if (state["fallback_from"].is_null()) return std::string();
      const Json& reason = state["fallback_reason"];
      const std::string wanted = state["fallback_from"];
      const std::string used = state["engine"];
      return (used == "none" ? fmt::format("OpenSM could not route with {}", wanted)
                             : fmt::format("OpenSM fell back from {} to {}", wanted, used)) +
             (reason.is_null() ? "" : ": " + reason.get<std::string>());
    };
    const auto fault = [](const Json& state) {
      return state["reason"].is_null() ? std::string() : state["reason"].get<std::string>();
    };
    std::string text;
    for (const auto remark : {+fallback, +fault}) {
      const std::string before = remark(states["before"]);
      const std::string after = remark(states["after"]);
      const char* both = titles_.size() == 1 ? "now" : "before and after";
      if (!before.empty())
        text += titled_line(prefix + (before == after ? both : "before"), before);
      if (!after.empty() && after != before) text += titled_line(prefix + "after", after);
    }
    return text;
  }

  const Json& result_;
  /// The key in the result, and the word for it.
  std::vector<std::pair<std::string, std::string>> titles_{{"before", "now"}};
};

std::string ranking_as_text(const Json& ranking, std::size_t limit) {
  Json rows = Json::array();
  std::size_t cutting = 0;
  std::size_t unsound = 0;
  std::size_t fallbacks = 0;
  for (const Json& entry : ranking) {
    cutting += entry["hosts_lost"].empty() ? 0 : 1;
    unsound += entry["sound"] == false ? 1 : 0;
    fallbacks += entry["fallback_from"].is_null() ? 0 : 1;
    Json row{{"without", entry["without"]}};
    if (entry.contains("peer")) row["peer"] = entry["peer"];
    row.update({{"cut off", entry["hosts_lost"].size()},
                {"lose adapters", entry["degraded_hosts"]},
                {"capacity lost", as_percent(entry["switch_capacity_lost"])},
                {"oversubscription", as_ratio(entry["oversubscription"])},
                {"hottest link", entry["most_paths"]},
                {"routing", as_verdict(entry["sound"])}});
    rows.push_back(std::move(row));
  }
  std::string text = fmt::format("ranking of {}: {} cut hosts off", ranking.size(), cutting);
  if (!ranking.empty() && !ranking[0]["sound"].is_null())
    text += fmt::format(", {} leave the routing not sound", unsound);
  if (fallbacks > 0) text += fmt::format(", {} leave OpenSM on another engine", fallbacks);
  return text + '\n' + indented_table(rows, limit);
}

}  // namespace

std::string what_if_as_text(const Json& result, std::optional<std::size_t> limit) {
  const std::size_t rows = limit.value_or(10);
  std::string text = result["without"].empty() ? "" : losses_as_text(result, rows) + '\n';
  if (!result["job"].is_null())
    text += titled_line("load counts only paths within", as_hostlist(result["job"], rows));
  const Moments moments(result);
  text += moments.comparison();
  if (result.contains("engines")) {
    text += '\n' + moments.engines();
  } else if (result.contains("ranking")) {
    text += '\n' + ranking_as_text(result["ranking"], rows);
  } else {
    text += moments.hottest_links(limit.value_or(3));
  }
  for (const Json& warning : result["warnings"]) text += titled_line("warning", warning);
  return text;
}

}  // namespace ibtwin::cli
