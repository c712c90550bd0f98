#include "sim/topology/info.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "sim/topology/formats/reading.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/generators/built_in.hpp"
#include "sim/topology/generators/generators.hpp"
#include "sim/topology/summary.hpp"

namespace ibtwin::topology {
namespace {

std::string weak_points_as_text(const topology::Topology& topology,
                                const topology::Summary& summary) {
  constexpr std::size_t shown = 10;
  const auto label = [&](NodeId id) {
    const topology::Node& node = topology.node(id);
    return node.id == node.description ? node.id
                                       : fmt::format("{} \"{}\"", node.id, node.description);
  };
  const auto& [switches, links] = summary.weak_points;
  std::string text = fmt::format("single points of failure between switches: {}, {}\n",
                                 topology::counted(switches.size(), "switch"),
                                 topology::counted(links.size(), "link"));
  for (std::size_t index = 0; index < std::min(shown, switches.size()); ++index) {
    text += fmt::format("  {}\n", label(switches[index]));
  }
  for (std::size_t index = 0; index < std::min(shown, links.size()); ++index) {
    const auto& [one, other] = links[index];
    text += fmt::format("  {} port {} to {} port {}\n", label(one.node), raw(one.port),
                        label(other.node), raw(other.port));
  }
  if (switches.size() > shown || links.size() > shown) text += "  (--json lists all)\n";
  return text + fmt::format("hosts cabled to one node only: {}\n", summary.single_homed_hosts);
}

}  // namespace

std::string info_as_text(const topology::Topology& topology) {
  const topology::Summary summary = summarize(topology);
  const auto line = [](std::size_t count, std::string_view noun) {
    return topology::counted(count, noun) + '\n';
  };
  std::string text = line(summary.switches, "switch") + line(summary.hcas, "adapter") +
                     line(summary.hosts, "host") + line(summary.routers, "router") +
                     line(summary.links, "link");
  for (const auto& [rate, links] : summary.links_by_rate)
    text += fmt::format("  {} at {}\n", links, rate);
  text += line(summary.subnets, "subnet");
  text += "diameter: " +
          (summary.diameter ? line(*summary.diameter, "link") : "too large to measure\n");
  return text + weak_points_as_text(topology, summary) + "default host: " + summary.default_host +
         '\n';
}

std::string info_as_json(const topology::Topology& topology) {
  using Object = nlohmann::ordered_json;
  const topology::Summary summary = summarize(topology);
  const auto end = [&](topology::End one) {
    return Object{{"node", topology.node(one.node).id}, {"port", raw(one.port)}};
  };
  Object weak{{"switches", Object::array()}, {"links", Object::array()}};
  for (const NodeId id : summary.weak_points.switches)
    weak["switches"].push_back(topology.node(id).id);
  for (const topology::Link& link : summary.weak_points.links) {
    weak["links"].push_back(Object::array({end(link.one), end(link.other)}));
  }
  const Object object{{"switches", summary.switches},
                      {"hcas", summary.hcas},
                      {"routers", summary.routers},
                      {"links", summary.links},
                      {"hosts", summary.hosts},
                      {"subnets", summary.subnets},
                      {"links_by_rate", summary.links_by_rate},
                      {"default_host", summary.default_host},
                      {"diameter", summary.diameter ? Object(*summary.diameter) : Object()},
                      {"single_points_of_failure", weak},
                      {"single_homed_hosts", summary.single_homed_hosts}};
  return object.dump(2, ' ', false, Object::error_handler_t::replace) + '\n';
}

std::string list_topologies() {
  std::string text = "Built-in fabrics:\n";
  for (const topology::BuiltIn& built_in : topology::built_ins()) {
    // Each file begins with a comment that describes it.
    const std::string_view comment = built_in.net_file.substr(1, built_in.net_file.find('\n'));
    text += fmt::format("  {:<24}{}\n", built_in.name, topology::trim(comment));
  }
  text +=
      "\nGenerators, given as NAME or NAME:PARAMETER=VALUE,... and shown with their defaults:\n";
  for (const topology::Generator& generator : topology::generators()) {
    text += fmt::format("\n  {:<24}{}\n", generator.name, generator.help);
    for (const topology::Parameter& parameter : generator.parameters) {
      text += fmt::format("    {:<22}{}\n",
                          fmt::format("{}={}", parameter.name, parameter.default_value),
                          parameter.help);
    }
    text += fmt::format("    {:<22}The rate of every link\n",
                        "rate=" + name(topology::default_generated_rate));
  }
  return text;
}

}  // namespace ibtwin::topology
