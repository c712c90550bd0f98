#include "sim/topology/formats/writers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/net/dump_writer.hpp"
#include "sim/topology/formats/reading.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::topology {
namespace {

/// The formats of lines have blanks in their place, as the tools show them. Empty if there are
/// none.
std::string control_characters(const Topology& topology) {
  std::vector<NodeId> changed = topology.nodes();
  std::erase_if(changed, [&](NodeId id) {
    return on_one_line(topology.node(id).description) == topology.node(id).description;
  });
  if (changed.empty()) return {};
  const Node& first = topology.node(changed[0]);
  return fmt::format("the control characters of {} (that of {} is now {})",
                     counted(changed.size(), "description"), excerpt(first.id),
                     excerpt(on_one_line(first.description)));
}

std::string name_presets(const Topology& topology, bool with_commands, bool with_firmware) {
  const Presets& presets = topology.presets();
  std::string names;
  const auto add = [&](bool is_there, std::string_view name) {
    if (is_there) names.append(names.empty() ? "" : ", ").append(name);
  };
  add(with_commands && !presets.commands.empty(), "do commands");
  add(!presets.ports.empty(), "port settings and counters");
  add(!presets.tables.empty(), "forwarding tables");
  add(!presets.state.empty(), "the snapshot's state");
  add(std::ranges::any_of(
          topology.links(),
          [&](const Link& link) { return topology.rate(link) != topology.enabled_rate(link); }),
      "the rates that slow links could have");
  add(with_firmware &&
          std::ranges::any_of(topology.nodes(),
                              [&](NodeId id) { return topology.node(id).firmware.has_value(); }),
      "firmware versions");
  const std::string controls = control_characters(topology);
  add(!controls.empty(), controls);
  return names.empty() ? names : "what only --to json can hold: " + names;
}

std::string left_out_of_dump(const Topology& topology) {
  return name_presets(topology, true, true);
}

std::string left_out_of_net_file(const Topology& topology) {
  return name_presets(topology, !net_file_keeps_commands(topology), false);
}

std::string nothing_to_miss(const Topology& /*topology*/) { return {}; }

}  // namespace

std::span<const Writer> writers() {
  static const std::array<Writer, 5> all{
      {{"ibnetdiscover", {".ibnetdiscover", ".topo"}, write_dump, left_out_of_dump},
       {"net", {".net"}, write_net_file, left_out_of_net_file},
       {"json", {".json"}, to_json, nothing_to_miss},
       {"dot", {".dot", ".gv"}, write_dot, control_characters},
       {"slurm", {".conf"}, write_slurm, left_out_of_slurm}}};
  return all;
}

}  // namespace ibtwin::topology
