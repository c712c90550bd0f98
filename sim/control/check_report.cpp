#include "sim/control/check_report.hpp"

#include "sim/arguments/words.hpp"

namespace ibtwin::control {
namespace {

class CheckDescriber {
  using PortId = fabric::PortId;
  using Cause = inspect::Obstacle::Cause;
  using Loss = std::pair<inspect::Obstacle, inspect::RouteReport::Losses>;

 public:
  CheckDescriber(Simulation& simulation, const inspect::RouteCheck& check, std::size_t limit)
      : simulation_(simulation), view_(check.view()), report_(check.report()), limit_(limit) {}

  [[nodiscard]] Json unreachable() const {
    return section(report_.lost_paths(), worst_losses(false), [&](const Loss& loss) {
      return with_flow({{"paths", loss.second.paths},
                        {"port", name_of(loss.first.at)},
                        {"reason", reason_for(loss)}},
                       loss.second.example);
    });
  }

  [[nodiscard]] Json forwarding_loops() const {
    const std::vector<Loss> loops = worst_losses(true);
    return section(loops.size(), loops, [&](const Loss& loss) {
      Json ports = Json::array();
      for (const PortId id : loss.second.cycle) ports.push_back(name_of(id));
      return with_flow({{"paths", loss.second.paths}, {"ports", ports}}, loss.second.example);
    });
  }

  [[nodiscard]] Json credit_loops() const {
    return section(report_.credit_loops.size(), report_.credit_loops, [&](const auto& loop) {
      Json steps = Json::array();
      for (const auto& [channel, flow] : loop.steps) {
        steps.push_back(with_flow({{"port", name_of(channel.exit)},
                                   {"peer", name_of(view_[channel.exit].peer)},
                                   {"vl", channel.lane},
                                   {"sl", flow.sl}},
                                  flow));
      }
      return Json{{"channels", steps}};
    });
  }

  [[nodiscard]] Json missing_lanes() const {
    const std::vector<std::pair<PortId, inspect::RouteReport::MissingLane>> ports(
        report_.missing_lanes.begin(), report_.missing_lanes.end());
    return section(ports.size(), ports, [&](const auto& entry) {
      const auto& [id, missing] = entry;
      return with_flow({{"port", name_of(id)},
                        {"peer", name_of(view_[id].peer)},
                        {"vl", missing.lane},
                        {"sl", missing.example.sl}},
                       missing.example);
    });
  }

  [[nodiscard]] Json longer_paths() const {
    auto detours = report_.detours;
    std::ranges::stable_sort(detours, std::greater(),
                             [](const auto& each) { return each.hops - each.shortest; });
    return section(report_.longer_paths, detours, [&](const auto& detour) {
      return with_flow({{"hops", detour.hops}, {"shortest", detour.shortest}}, detour.flow);
    });
  }

  [[nodiscard]] Json broken_trees() const {
    return section(report_.broken_trees.size(), report_.broken_trees, [&](const auto& tree) {
      return Json{
          {"mlid", raw(tree.group)}, {"port", name_of(tree.port)}, {"reason", reason_for(tree)}};
    });
  }

  /// A link to an adapter carries all that adapter's paths whatever the routing, so those come
  /// last.
  [[nodiscard]] Json load() const {
    struct Exit {
      bool joins_switches = false;
      std::uint64_t paths = 0;
      PortId id = PortId::none;
    };
    std::vector<Exit> exits;
    for (std::uint32_t index = 0; index < view_.ports.size(); ++index) {
      const inspect::RoutingView::Port& port = view_.ports[index];
      if (port.peer == PortId::none || !port.is_active()) continue;
      exits.push_back({std::max(port.owner, port.next_switch) != view_.no_switch,
                       report_.loads[index], PortId{index}});
    }
    std::ranges::stable_sort(exits, std::greater(), [](const Exit& exit) {
      return std::pair(exit.joins_switches, exit.paths);
    });
    Json load = section(exits.size(), exits, [&](const Exit& exit) {
      return Json{{"port", name_of(exit.id)},
                  {"peer", name_of(view_[exit.id].peer)},
                  {"paths", exit.paths}};
    });
    const auto inner =
        static_cast<std::size_t>(std::ranges::count(exits, true, &Exit::joins_switches));
    load["least"] = inner == 0 ? 0 : exits[inner - 1].paths;
    load["most"] = inner == 0 ? 0 : exits[0].paths;
    return load;
  }

 private:
  template <class Item, class Describe>
  [[nodiscard]] Json section(std::uint64_t count, const std::vector<Item>& items,
                             Describe describe) const {
    Json listed = Json::array();
    for (std::size_t index = 0; index < std::min(limit_, items.size()); ++index)
      listed.push_back(describe(items[index]));
    return {{"count", count}, {"left_out", items.size() - listed.size()}, {"list", listed}};
  }

  [[nodiscard]] std::string name_of(PortId id) const { return simulation_.names.of(id); }

  [[nodiscard]] Json with_flow(Json object, const inspect::Flow& flow) const {
    object["source"] = name_of(flow.from);
    object["destination"] = name_of(flow.to);
    object["lid"] = raw(flow.lid);
    return object;
  }

  [[nodiscard]] std::vector<Loss> worst_losses(bool only_loops) const {
    std::vector<Loss> losses;
    std::ranges::copy_if(report_.losses, std::back_inserter(losses), [&](const auto& loss) {
      return !only_loops || loss.first.cause == Cause::loop;
    });
    std::ranges::stable_sort(losses, std::greater(),
                             [](const Loss& loss) { return loss.second.paths; });
    return losses;
  }

  [[nodiscard]] std::string closed_lane(const Loss& loss) const {
    const auto missing = report_.missing_lanes.find(loss.first.at);
    if (missing == report_.missing_lanes.end() ||
        missing->second.example.sl != loss.second.example.sl) {
      return "VL15";
    }
    return fmt::format("VL{}, which is not operational", missing->second.lane);
  }

  [[nodiscard]] std::string reason_for(const Loss& loss) const {
    const std::string port = name_of(loss.first.at);
    switch (loss.first.cause) {
      case Cause::down: return port + " is down";
      case Cause::inactive: return port + " is not active; no subnet manager has activated it";
      case Cause::no_lid: return port + " has no LID";
      case Cause::no_entry:
        return simulation_.names.of(simulation_.fabric[loss.first.at].node) +
               " has no forwarding entry";
      case Cause::misdelivered: return "the tables lead to " + port;
      case Cause::loop: return "the tables lead in a loop through " + port;
      case Cause::no_lane:
        return fmt::format("{} maps SL {} to {}", port, loss.second.example.sl, closed_lane(loss));
      case Cause::none: break;
    }
    return "";
  }

  [[nodiscard]] std::string reason_for(const inspect::BrokenTree& tree) const {
    using Break = inspect::BrokenTree::Cause;
    const std::string port = name_of(tree.port);
    if (tree.cause == Break::dead_port) return port + " is in the group, but has no active link";
    const std::string other = name_of(tree.other);
    if (tree.cause == Break::one_way)
      return fmt::format("{} is in the group, but its peer {} is not", port, other);
    if (tree.cause == Break::loop)
      return fmt::format("the link from {} to {} closes a loop", port, other);
    return fmt::format("no branch joins the members at {} and {}", port, other);
  }

  Simulation& simulation_;
  const inspect::RoutingView& view_;
  const inspect::RouteReport& report_;
  std::size_t limit_;
};

std::string indented_table(const Json& rows) {
  std::string text;
  for (const char letter : show_plainly(rows))
    text.append(text.empty() || text.back() == '\n' ? "  " : "").push_back(letter);
  return text;
}

std::string show_check_section(std::string_view title, const Json& section) {
  std::string text = fmt::format("{}\n", title);
  if (section["list"].empty() || !section["list"][0].contains("channels")) {
    text += indented_table(section["list"]);
  } else {
    for (const Json& loop : section["list"]) text += indented_table(loop["channels"]);
  }
  if (section["left_out"] > 0)
    text += fmt::format("  and {} more; see --limit\n", to_text(section["left_out"]));
  return text;
}

}  // namespace

Json describe_check(Simulation& simulation, const CheckJob& job, std::size_t limit) {
  const inspect::RouteReport& report = job.check().report();
  const CheckDescriber describer(simulation, job.check(), limit);
  Json levels = Json::array();
  for (unsigned sl = 0; sl < 16; ++sl) {
    if ((report.service_levels >> sl & 1U) != 0) levels.push_back(sl);
  }
  return {{"sound", report.is_sound()},
          {"end_ports", report.end_ports},
          {"paths", report.paths},
          {"service_levels", levels},
          {"sl_assumed", job.has_assumed()},
          {"paths_without_record", report.paths_without_record},
          {"multicast_groups", report.multicast_groups},
          {"changed_meanwhile", !job.check().view().shows(simulation.fabric)},
          {"unreachable", describer.unreachable()},
          {"forwarding_loops", describer.forwarding_loops()},
          {"credit_loops", describer.credit_loops()},
          {"broken_trees", describer.broken_trees()},
          {"missing_lanes", describer.missing_lanes()},
          {"longer_paths", describer.longer_paths()},
          {"load", describer.load()}};
}

std::string show_check(const Json& result) {
  if (result.contains("job")) {
    return fmt::format(
        "not finished: {:.0f}% was checked; raise --timeout, or save time with --sl\n",
        100 * result["progress"].get<double>());
  }
  std::string text = fmt::format(
      "checked: {} paths between {} end ports, and {} multicast groups\n", to_text(result["paths"]),
      to_text(result["end_ports"]), to_text(result["multicast_groups"]));
  if (!result["service_levels"].empty()) {
    text += fmt::format("SLs: {} {}\n", to_text(result["service_levels"]),
                        result["sl_assumed"] ? "assumed, with no SA asked" : "from PathRecords");
  }
  if (result["paths_without_record"] > 0)
    text +=
        fmt::format("paths without a PathRecord: {}\n", to_text(result["paths_without_record"]));
  for (const auto& [key, title] : {std::pair("unreachable", "unreachable paths"),
                                   {"forwarding_loops", "forwarding loops"},
                                   {"credit_loops", "credit loops"},
                                   {"broken_trees", "faults in multicast trees"},
                                   {"missing_lanes", "ports that use a VL that is not operational"},
                                   {"longer_paths", "paths longer than needed"}}) {
    text += show_check_section(fmt::format("{}: {}", title, to_text(result[key]["count"])),
                               result[key]);
  }
  const Json& load = result["load"];
  text += show_check_section(fmt::format("load: {} to {} paths on a link between switches",
                                         to_text(load["least"]), to_text(load["most"])),
                             load);
  if (result["changed_meanwhile"]) text += "The fabric changed during the check; run it again.\n";
  return text + (result["sound"] ? "The routing is sound.\n" : "The routing is not sound.\n");
}

}  // namespace ibtwin::control
