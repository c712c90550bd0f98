#include "sim/topology/checks/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "sim/topology/checks/outliers.hpp"
#include "sim/topology/device_model.hpp"
#include "sim/topology/tiers.hpp"

namespace ibtwin::topology {
namespace {

using Result = nlohmann::ordered_json;

template <class Items, class Describe>
Result list_of(const Items& items, Describe describe) {
  Result list = Result::array();
  for (const auto& item : items) list.push_back(describe(item));
  return list;
}

Result labels_of(const Hosts& hosts, const std::vector<NodeId>& nodes) {
  return list_of(nodes, [&](NodeId id) { return hosts.label_of(id); });
}

Result cable_as_json(const Topology& topology, const Hosts& hosts, const Link& cable) {
  return {{"from", hosts.label_of(cable.one)},
          {"to", hosts.label_of(cable.other)},
          {"rate", name(topology.rate(cable))}};
}

Result checks_not_possible(const Topology& topology, const RailCheck& rails) {
  Result reasons = Result::object();
  if (!rails.has_rails)
    reasons["wrong_rail"] = "no leaf takes the same adapter of most of its hosts";
  if (std::ranges::none_of(tiers_of(topology), [](const auto& tier) { return tier > 0U; }))
    reasons["uneven_uplinks"] = "the switches form no tree";
  if (std::ranges::none_of(topology.nodes(),
                           [&](NodeId id) { return topology.node(id).firmware.has_value(); }))
    reasons["mixed_firmware"] = "only ibdiagnet's db_csv gives the versions";
  return reasons;
}

}  // namespace

Result diff_as_json(const Diff& diff, const NamedTopology& old, const NamedTopology& fresh) {
  const auto old_cable = [&](const Link& cable) {
    return cable_as_json(old.topology, old.hosts, cable);
  };
  const auto new_cable = [&](const Link& cable) {
    return cable_as_json(fresh.topology, fresh.hosts, cable);
  };
  const auto moved = [&](const Diff::Change& change) {
    Result cable = new_cable(change.fresh);
    cable["was_to"] = old.hosts.label_of(change.old.other);
    return cable;
  };
  const auto slower = [&](const Diff::Change& change) {
    Result cable = new_cable(change.fresh);
    cable["was_rate"] = name(old.topology.rate(change.old));
    return cable;
  };
  const auto replaced = [&](NodeId id) {
    const NodeId before = diff.matching.in_old[raw(id)].value_or(NodeId{});
    return Result{{"node", fresh.hosts.label_of(id)},
                  {"guid", fmt::format("{:#018x}", raw(fresh.topology.node(id).guid))},
                  {"was_node", old.hosts.label_of(before)},
                  {"was_guid", fmt::format("{:#018x}", raw(old.topology.node(before).guid))}};
  };
  return {{"missing", list_of(diff.missing, old_cable)},
          {"added", list_of(diff.added, new_cable)},
          {"moved", list_of(diff.moved, moved)},
          {"slower", list_of(diff.slower, slower)},
          {"replaced", list_of(diff.matching.replacements, replaced)},
          {"missing_nodes", labels_of(old.hosts, diff.missing_nodes)},
          {"added_nodes", labels_of(fresh.hosts, diff.added_nodes)},
          {"unchanged", diff.unchanged},
          {"not_compared", diff.not_compared}};
}

Result check_as_json(const Topology& topology, const Hosts& hosts) {
  const auto slow = [&](const SlowLink& found) {
    Result cable = cable_as_json(topology, hosts, found.link);
    cable["expected"] = name(found.expected);
    cable["reason"] = found.is_enabled ? "its ports enable that" : "links like it have that";
    return cable;
  };
  const auto wrong = [&](const WrongRail& found) {
    return Result{{"from", hosts.label_of(found.link.one)},
                  {"to", hosts.label_of(found.link.other)},
                  {"device", hosts.device_of(found.link.one.node).name},
                  {"expected", found.rail}};
  };
  const auto uneven = [&](const FewUplinks& found) {
    return Result{{"node", hosts.label_of(found.node)},
                  {"uplinks", found.uplinks},
                  {"expected", found.usual},
                  {"short_of", labels_of(hosts, found.short_of)}};
  };
  const auto mixed = [&](const OldFirmware& found) {
    return Result{{"model", model_of(topology.node(found.nodes[0])).name},
                  {"board_id", found.firmware.board_id},
                  {"version", name(found.firmware.version)},
                  {"expected", name(found.newest)},
                  {"nodes", labels_of(hosts, found.nodes)}};
  };
  const RailCheck rails = check_rails(topology, hosts);
  return {{"slow_links", list_of(slow_links(topology), slow)},
          {"wrong_rail", list_of(rails.wrong, wrong)},
          {"uneven_uplinks", list_of(uneven_uplinks(topology), uneven)},
          {"mixed_firmware", list_of(mixed_firmware(topology), mixed)},
          {"not_checked", checks_not_possible(topology, rails)}};
}

}  // namespace ibtwin::topology
