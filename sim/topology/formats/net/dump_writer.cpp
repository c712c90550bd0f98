#include "sim/topology/formats/net/dump_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sim/topology/formats/text/fields.hpp"

namespace ibtwin::topology {
namespace {

struct Spelling {
  std::string_view keyword;
  std::string_view guid_setting;
};

const Spelling& spelling(const Node& node) {
  static constexpr std::array<Spelling, 3> by_type{
      {{"Ca", "caguid"}, {"Switch", "switchguid"}, {"Rt", "rtguid"}}};
  return by_type[raw(node.type) - 1U];
}

/// The port that holds the GUID and LID: on a switch, port 0.
const Port& end_port(const Node& node, PortNumber number) {
  return node.ports[node.is_switch() ? 0 : raw(number)];
}

std::string port_label(const Node& node, PortNumber number) {
  if (node.is_switch()) return fmt::format("[{}]", raw(number));
  return fmt::format("[{}]({:x}) ", raw(number), raw(end_port(node, number).guid));
}

std::string address(const Port& port) {
  return fmt::format("lid {} lmc {}", raw(port.lid), port.lmc);
}

std::string port_line(const Topology& topology, const Link& link) {
  const Node& node = topology.node(link.one.node);
  const Node& peer = topology.node(link.other.node);
  return fmt::format("{}\t\"{}\"{}\t\t# {}\"{}\" lid {} {}\n", port_label(node, link.one.port),
                     id_from_guid(peer.type, peer.guid), port_label(peer, link.other.port),
                     node.is_switch() ? "" : address(topology.port(link.one)) + " ",
                     on_one_line(peer.description), raw(end_port(peer, link.other.port).lid),
                     name(topology.rate(link)));
}

}  // namespace

std::string on_one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(
      line, [](unsigned char byte) { return byte < ' '; }, ' ');
  return line;
}

std::string origin_line(const Topology& topology) {
  if (!topology.origin()) return {};
  const Node& node = topology.node(*topology.origin());
  return fmt::format("# Initiated from node {:016x} port {:016x}\n", raw(node.guid),
                     raw(end_port(node, PortNumber{1}).guid));
}

std::string node_lines(const Node& node, std::string_view id) {
  std::string text = fmt::format("\nvendid={:#x}\ndevid={:#x}\nsysimgguid={:#x}\n{}={:#x}",
                                 node.vendor_id, node.device_id, raw(node.system_image_guid),
                                 spelling(node).guid_setting, raw(node.guid));
  if (node.is_switch()) text += fmt::format("({:x})", raw(node.ports[0].guid));
  for (unsigned number = 1; number <= node.port_count(); ++number) {
    if (node.ports[number].is_ethernet) text += fmt::format("\nethernet={}", number);
  }
  if (!node.smi_device.empty()) text += fmt::format("\nsmidevice=\"{}\"", node.smi_device);
  if (!node.device_name.empty()) text += fmt::format("\ndevicename=\"{}\"", node.device_name);
  if (node.numa_node) text += fmt::format("\nnumanode={}", *node.numa_node);
  for (const VirtualFunction& function : node.virtual_functions) {
    text += fmt::format("\nvf={:#x}({:x}){}", raw(function.node_guid), raw(function.port_guid),
                        function.is_down ? " down" : "");
  }
  text += fmt::format("\n{}\t{} \"{}\"\t\t# \"{}\"", spelling(node).keyword, node.port_count(), id,
                      on_one_line(node.description));
  if (node.is_switch()) {
    text += fmt::format(" {} port 0 {}", node.enhanced_port0 ? "enhanced" : "base",
                        address(node.ports[0]));
  }
  return text + '\n';
}

std::string write_dump(const Topology& topology) {
  std::string text = "#\n# Topology file: written by ibtwin\n#\n" + origin_line(topology);
  for (const NodeId id : topology.nodes()) {
    const Node& node = topology.node(id);
    text += node_lines(node, id_from_guid(node.type, node.guid));
    for (unsigned number = 1; number <= node.port_count(); ++number) {
      const End end{id, port_number(number)};
      if (const auto peer = topology.peer(end)) text += port_line(topology, {end, *peer});
    }
  }
  return text;
}

}  // namespace ibtwin::topology
