#include "sim/topology/formats/writers.hpp"

#include <array>

#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/net/dump_writer.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::topology {
namespace {

std::string name_presets(const Presets& presets, bool with_commands) {
  std::string names;
  const auto add = [&](bool is_there, std::string_view name) {
    if (is_there) names.append(names.empty() ? "" : ", ").append(name);
  };
  add(with_commands && !presets.commands.empty(), "do commands");
  add(!presets.ports.empty(), "port settings and counters");
  add(!presets.tables.empty(), "forwarding tables");
  add(!presets.state.empty(), "the snapshot's state");
  return names;
}

std::string left_out_of_dump(const Topology& topology) {
  return name_presets(topology.presets(), true);
}

std::string left_out_of_net_file(const Topology& topology) {
  return name_presets(topology.presets(), !net_file_keeps_commands(topology));
}

std::string nothing_to_miss(const Topology& /*topology*/) { return {}; }

}  // namespace

std::span<const Writer> writers() {
  static const std::array<Writer, 4> all{
      {{"ibnetdiscover", {".ibnetdiscover", ".topo"}, write_dump, left_out_of_dump},
       {"net", {".net"}, write_net_file, left_out_of_net_file},
       {"json", {".json"}, to_json, nothing_to_miss},
       {"dot", {".dot", ".gv"}, write_dot, nothing_to_miss}}};
  return all;
}

}  // namespace ibtwin::topology
