#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "sim/topology/device_model.hpp"
#include "sim/topology/formats/net/dump_writer.hpp"
#include "sim/topology/formats/net/net_lines.hpp"
#include "sim/topology/formats/text/encoding.hpp"
#include "sim/topology/formats/writers.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::topology {
namespace {

/// ibsim's ids have up to 64 bytes, and no # or @.
std::string allowed_id(std::string_view id) {
  std::string allowed = on_one_line(fit_description(id));
  std::ranges::replace_if(
      allowed, [](char letter) { return letter == '#' || letter == '@' || letter == '"'; }, '_');
  return allowed;
}

std::vector<std::string> net_ids(const Topology& topology) {
  std::vector<std::string> ids;
  std::unordered_set<std::string> made;
  for (const NodeId node : topology.nodes()) {
    const std::string& own = topology.node(node).id;
    std::string id = allowed_id(own);
    for (unsigned attempt = 0; id != own && (topology.find(id) || !made.insert(id).second);
         ++attempt) {
      id = fmt::format("node{}.{}", raw(node), attempt);
    }
    ids.push_back(std::move(id));
  }
  return ids;
}

/// Writes w=, s= and e= where one rate cannot express the masks. Those lack FDR10 and XDR.
std::optional<RateOptions> needed_options(Rates enabled) {
  const wire::SpeedMasks speeds = wire::encode(enabled.speeds);
  const RateOptions options{wire::encode(enabled.widths), speeds.base, speeds.extended};
  const bool is_needed = enabled != Rates::up_to(enabled.best()) && options.rates() == enabled;
  return is_needed ? std::optional(options) : std::nullopt;
}

/// It has no description, since ibsim would take any = in one for an option.
std::string net_port_line(const Topology& topology, const std::vector<std::string>& ids,
                          Link link) {
  const Port& port = topology.port(link.one);
  const bool is_switch = topology.node(link.one.node).is_switch();
  std::string text = fmt::format("[{}]", raw(link.one.port));
  if (!is_switch) text += fmt::format("({:x})", raw(port.guid));
  text += fmt::format(" \"{}\"[{}]", ids[raw(link.other.node)], raw(link.other.port));
  // The format cannot say that a link runs below what its ports enable.
  const bool is_limited = topology.rate(link) != topology.enabled_rate(link);
  const Rates enabled = is_limited ? Rates::up_to(topology.rate(link)) : port.enabled;
  const auto options = needed_options(enabled);
  if (options)
    text += fmt::format(" w={} s={} e={}", options->width, options->speed, options->extended_speed);
  if (!is_switch || !options) text += " #";
  if (!is_switch) text += fmt::format(" lid {} lmc {}", raw(port.lid), port.lmc);
  // ibsim reads a rate only after the peer's LID, which it does not use.
  if (!options) text += fmt::format(" lid 0 {}", name(enabled.best()));
  return text += '\n';
}

/// ibnetdiscover's format goes without these, since other programs parse it.
std::string firmware_lines(const Node& node) {
  if (!node.firmware) return {};
  std::string text = fmt::format("\nfirmware=\"{}\"", name(node.firmware->version));
  const std::string& board = node.firmware->board_id;
  return may_name_board(board) ? text + fmt::format("\nboardid=\"{}\"", board) : text;
}

}  // namespace

bool net_file_keeps_commands(const Topology& topology) {
  return topology.presets().aliases.empty() &&
         std::ranges::all_of(topology.nodes(), [&](NodeId id) {
           return allowed_id(topology.node(id).id) == topology.node(id).id;
         });
}

std::string write_net_file(const Topology& topology) {
  const std::vector<std::string> ids = net_ids(topology);
  std::string text = "# A net file, written by ibtwin\n" + origin_line(topology);
  for (const NodeId id : topology.nodes()) {
    text += firmware_lines(topology.node(id)) + node_lines(topology.node(id), ids[raw(id)]);
    for (unsigned number = 1; number <= topology.node(id).port_count(); ++number) {
      const End end{id, port_number(number)};
      if (const auto peer = topology.peer(end)) text += net_port_line(topology, ids, {end, *peer});
    }
  }
  if (!topology.presets().commands.empty() && net_file_keeps_commands(topology)) {
    text += '\n';
    for (const Command& command : topology.presets().commands) {
      const std::string line = on_one_line(command.text);
      if (!trim(line).empty()) text += fmt::format("do {}\n", line);
    }
  }
  return text;
}

}  // namespace ibtwin::topology
