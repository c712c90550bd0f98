#include "sim/inspect/pictures/report_page.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "sim/inspect/pictures/drawing.hpp"
#include "sim/inspect/routes/route_load.hpp"

namespace ibtwin::inspect {
namespace {

/// What page/report.js reads.
class PageData {
 public:
  using Json = nlohmann::json;

  PageData(const Scene& scene, const fabric::Fabric& fabric) : scene_(scene), fabric_(fabric) {
    std::size_t entries = 0;
    for (const Scene::Node& node : scene.nodes) entries += table_size(fabric[node.id]);
    has_routes_ = entries <= max_reported_entries;
    if (has_routes_) loads_ = routes_by_exit(fabric);
  }

  [[nodiscard]] Json with(const History& history) const {
    Json data{{"time", history.now}, {"seed", std::to_string(history.seed)}};
    data["hasRoutes"] = has_routes_;
    for (const char* list : {"nodes", "cables", "events", "findings"}) data[list] = Json::array();
    for (const Scene::Node& node : scene_.nodes) data["nodes"].push_back(describe(node));
    for (const Scene::Cable& cable : scene_.cables) data["cables"].push_back(describe(cable));
    for (const auto& [time, text, is_loss] : history.events)
      data["events"].push_back({{"time", time}, {"text", text}, {"isLoss", is_loss}});
    for (const History::Remark& finding : history.findings) {
      data["findings"].push_back({{"time", finding.time},
                                  {"kind", finding.kind},
                                  {"process", finding.process},
                                  {"host", finding.host},
                                  {"count", finding.count},
                                  {"message", finding.message}});
    }
    return data;
  }

 private:
  static unsigned table_size(const fabric::Node& node) {
    return node.is_switch() ? raw(node.switch_info.get(wire::switch_info::linear_top)) + 1U : 0;
  }

  /// Two hexadecimal digits for each LID.
  static std::string table_text(const fabric::Node& node) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text(2 * table_size(node), '0');
    for (std::size_t lid = 0; lid < text.size() / 2; ++lid) {
      const unsigned exit = raw(node.linear_table[lid]);
      text[2 * lid] = digits[exit / 16];
      text[2 * lid + 1] = digits[exit % 16];
    }
    return text;
  }

  [[nodiscard]] Json describe(const Scene::Node& node) const {
    const fabric::Node& live = fabric_[node.id];
    Json lids = Json::object();
    for (unsigned number = live.first_number(); number <= (live.is_switch() ? 0 : live.port_count);
         ++number) {
      const Lid lid = fabric_[live.port(port_number(number))].lid();
      if (is_unicast(lid)) lids[std::to_string(number)] = raw(lid);
    }
    Json described{
        {"name", node.name},
        {"label", node.label},
        {"type", std::array{"", "adapter", "switch", "router"}.at(raw(node.type))},
        {"description", node.description},
        {"guid", fmt::format("{:#018x}", raw(live.info.get(wire::node_info::node_guid)))},
        {"model", live.model->name},
        {"powered", node.powered},
        {"lids", lids}};
    if (live.is_switch() && has_routes_) described["table"] = table_text(live);
    return described;
  }

  [[nodiscard]] Json describe(std::size_t node, fabric::PortId port) const {
    Json end{{"node", node}, {"port", raw(fabric_[port].number)}};
    if (has_routes_) end["routes"] = loads_[raw(port)];
    for (const auto& [counter, value] : error_counts(fabric_[port]))
      end["errors"][std::string(counter)] = value;
    return end;
  }

  [[nodiscard]] Json describe(const Scene::Cable& cable) const {
    const fabric::Port& port = fabric_[cable.port];
    const wire::PortState state = std::min(port.state(), fabric_[port.peer].state());
    Json described{
        {"ends", Json::array({describe(cable.one, cable.port), describe(cable.other, port.peer)})},
        {"state", std::array{"", "Down", "Init", "Armed", "Active"}.at(raw(state))}};
    if (state == wire::PortState::down) return described;
    described["rate"] = name(port.rate());
    described["gbps"] = hundreds_of_megabits(port.rate()) / 10.0;
    if (cable.health == Scene::Health::slow) described["bestRate"] = name(cable.best_rate);
    return described;
  }

  const Scene& scene_;
  const fabric::Fabric& fabric_;
  bool has_routes_ = false;
  std::vector<std::uint64_t> loads_;
};

/// Without a "<", no text in it can end the script element or start a comment.
std::string as_script_text(const nlohmann::json& data) {
  const std::string json = data.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  std::string text;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = json.find('<', done)) != std::string::npos; done = at + 1)
    text.append(json, done, at - done).append("\\u003c");
  return text.append(json, done);
}

}  // namespace

std::string report_page(const Scene& scene, const fabric::Fabric& fabric, const History& history) {
  std::string page;
  std::string_view rest = report_template();
  // In one pass, since users' text may look like a slot.
  const auto fill = [&](std::string_view slot, const std::string& text) {
    const std::size_t at = rest.find(slot);
    page.append(rest.substr(0, at)).append(text);
    rest.remove_prefix(at + slot.size());
  };
  fill("{{picture}}", draw_svg(scene));
  fill("{{data}}", as_script_text(PageData(scene, fabric).with(history)));
  return page.append(rest);
}

}  // namespace ibtwin::inspect
