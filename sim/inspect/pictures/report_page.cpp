#include "sim/inspect/pictures/report_page.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "sim/inspect/pictures/drawing.hpp"
#include "sim/inspect/routes/route_load.hpp"
#include "sim/topology/checks/results.hpp"

namespace ibtwin::inspect {
namespace {

/// What page/report.js reads.
using PageJson = nlohmann::ordered_json;

PageJson page_node(const Scene::Node& node) {
  PageJson described{{"name", node.name},
                     {"label", node.label},
                     {"type", std::array{"", "adapter", "switch", "router"}.at(raw(node.type))},
                     {"description", node.description},
                     {"guid", fmt::format("{:#018x}", raw(node.guid))},
                     {"model", node.model},
                     {"powered", node.powered},
                     {"lids", PageJson::object()}};
  if (node.type == NodeType::adapter) described["host"] = node.host;
  if (node.is_added) described["isAdded"] = true;
  return described;
}

/// Only a running fabric has states of its own. Elsewhere a cable that has gone counts as down.
PageJson page_cable(const Scene::Cable& cable) {
  const auto end = [](std::size_t node, PortNumber port) {
    return PageJson{{"node", node}, {"port", raw(port)}};
  };
  PageJson described{{"ends", PageJson::array({end(cable.one, cable.one_port),
                                               end(cable.other, cable.other_port)})},
                     {"state", cable.health == Scene::Health::down ? "Down" : "Active"},
                     {"rate", name(cable.rate)},
                     {"gbps", hundreds_of_megabits(cable.rate) / 10.0}};
  if (cable.health == Scene::Health::slow) described["bestRate"] = name(cable.best_rate);
  if (cable.health == Scene::Health::added) described["isAdded"] = true;
  return described;
}

PageJson page_data(const Scene& scene) {
  PageJson data;
  for (const char* list : {"nodes", "cables", "events", "findings"}) data[list] = PageJson::array();
  for (const Scene::Node& node : scene.nodes) data["nodes"].push_back(page_node(node));
  for (const Scene::Cable& cable : scene.cables) data["cables"].push_back(page_cable(cable));
  return data;
}

/// Adds what only a running fabric has: LIDs, tables, states, counters and load.
class LiveData {
 public:
  LiveData(const Scene& scene, const fabric::Fabric& fabric) : scene_(scene), fabric_(fabric) {
    std::size_t entries = 0;
    for (const Scene::Node& node : scene.nodes) entries += table_size(fabric[node.id]);
    has_routes_ = entries <= max_reported_entries;
    if (has_routes_) loads_ = routes_by_exit(fabric);
  }

  void add_to(PageJson& data) const {
    data["hasRoutes"] = has_routes_;
    for (std::size_t index = 0; index < scene_.nodes.size(); ++index)
      add_node(data["nodes"][index], fabric_[scene_.nodes[index].id]);
    for (std::size_t index = 0; index < scene_.cables.size(); ++index) {
      const Scene::Cable& cable = scene_.cables[index];
      add_link(data["cables"][index], fabric_[scene_.nodes[cable.one].id].port(cable.one_port));
    }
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

  void add_node(PageJson& described, const fabric::Node& node) const {
    for (unsigned number = node.first_number(); number <= (node.is_switch() ? 0 : node.port_count);
         ++number) {
      const Lid lid = fabric_[node.port(port_number(number))].lid();
      if (is_unicast(lid)) described["lids"][std::to_string(number)] = raw(lid);
    }
    if (node.is_switch() && has_routes_) described["table"] = table_text(node);
  }

  void add_end(PageJson& end, fabric::PortId port) const {
    if (has_routes_) end["routes"] = loads_[raw(port)];
    for (const auto& [counter, value] : error_counts(fabric_[port]))
      end["errors"][std::string(counter)] = value;
  }

  void add_link(PageJson& described, fabric::PortId port) const {
    const fabric::PortId peer = fabric_[port].peer;
    const wire::PortState state = std::min(fabric_[port].state(), fabric_[peer].state());
    described["state"] = std::array{"", "Down", "Init", "Armed", "Active"}.at(raw(state));
    if (state == wire::PortState::down) described.erase("rate");
    add_end(described["ends"][0], port);
    add_end(described["ends"][1], peer);
  }

  const Scene& scene_;
  const fabric::Fabric& fabric_;
  bool has_routes_ = false;
  std::vector<std::uint64_t> loads_;
};

void add_history(PageJson& data, const History& history) {
  data["time"] = history.now;
  data["seed"] = std::to_string(history.seed);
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
}

/// Without a "<", no text in it can end the script element or start a comment.
std::string as_script_text(const PageJson& data) {
  const std::string json = data.dump(-1, ' ', false, PageJson::error_handler_t::replace);
  std::string text;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = json.find('<', done)) != std::string::npos; done = at + 1)
    text.append(json, done, at - done).append("\\u003c");
  return text.append(json, done);
}

std::string filled_page(const Scene& scene, const PageJson& data) {
  std::string page;
  std::string_view rest = report_template();
  // In one pass, since users' text may look like a slot.
  const auto fill = [&](std::string_view slot, const std::string& text) {
    const std::size_t at = rest.find(slot);
    page.append(rest.substr(0, at)).append(text);
    rest.remove_prefix(at + slot.size());
  };
  fill("{{picture}}", draw_svg(scene));
  fill("{{data}}", as_script_text(data));
  return page.append(rest);
}

}  // namespace

std::string live_report(const topology::Topology& topology, const topology::Hosts& hosts,
                        const fabric::Fabric& fabric, const std::set<NodeId>& left_out,
                        const History& history) {
  const Scene scene = live_scene(topology, hosts, fabric, left_out);
  PageJson data = page_data(scene);
  LiveData(scene, fabric).add_to(data);
  add_history(data, history);
  data["check"] = check_as_json(topology, hosts);
  return filled_page(scene, data);
}

std::string check_report(const topology::Topology& topology, const PageJson& check) {
  const Scene scene = scene_of(topology, topology::Hosts(topology));
  PageJson data = page_data(scene);
  data["check"] = check;
  return filled_page(scene, data);
}

std::string diff_report(const Scene& scene, const PageJson& diff) {
  PageJson data = page_data(scene);
  data["diff"] = diff;
  return filled_page(scene, data);
}

std::string what_if_report(const topology::Topology& topology, const PageJson& what_if) {
  const topology::Hosts hosts(topology);
  Scene scene = scene_of(topology, hosts);
  scene.kind = Scene::Kind::change;
  std::set<std::string> lost;
  for (const PageJson& cable : what_if.at("cables_lost"))
    lost.insert({cable.at("port").get<std::string>(), cable.at("peer").get<std::string>()});
  std::vector<std::optional<bool>> keeps_cable(scene.nodes.size());
  for (Scene::Cable& cable : scene.cables) {
    const Scene::Node& node = scene.nodes[cable.one];
    const bool is_lost = lost.contains(fmt::format("{}:{}", node.name, raw(cable.one_port))) ||
                         lost.contains(fmt::format("{}:{}", node.label, raw(cable.one_port)));
    cable.health = is_lost ? Scene::Health::down : Scene::Health::active;
    for (const std::size_t end : {cable.one, cable.other})
      keeps_cable[end] = keeps_cable[end].value_or(false) || !is_lost;
  }
  for (std::size_t index = 0; index < scene.nodes.size(); ++index)
    scene.nodes[index].powered = keeps_cable[index].value_or(true);
  PageJson data = page_data(scene);
  data["whatIf"] = what_if;
  return filled_page(scene, data);
}

}  // namespace ibtwin::inspect
