#include <fmt/format.h>

#include <array>

#include "sim/topology/formats/net/dump_writer.hpp"
#include "sim/topology/formats/writers.hpp"

namespace ibtwin::topology {
namespace {

std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : on_one_line(text)) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
    // Graphviz reads "&lt;" and its kin as HTML does.
    if (letter == '&') quoted += "amp;";
  }
  return quoted + '"';
}

}  // namespace

std::string write_dot(const Topology& topology) {
  constexpr std::array shapes{"ellipse", "box", "diamond"};
  std::string text = "graph fabric {\n";
  for (const NodeId id : topology.nodes()) {
    const Node& node = topology.node(id);
    text += fmt::format("  {} [label={}, shape={}];\n", dot_string(node.id),
                        dot_string(node.description.empty() ? node.id : node.description),
                        shapes[raw(node.type) - 1U]);
  }
  for (const Link& link : topology.links()) {
    text += fmt::format("  {} -- {} [taillabel={}, headlabel={}, tooltip=\"{}\"];\n",
                        dot_string(topology.node(link.one.node).id),
                        dot_string(topology.node(link.other.node).id), raw(link.one.port),
                        raw(link.other.port), name(topology.rate(link)));
  }
  return text += "}\n";
}

}  // namespace ibtwin::topology
