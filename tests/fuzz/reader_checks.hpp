// What must hold for every reader, whatever it is given.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "sim/topology/checks/results.hpp"
#include "sim/topology/formats/net/dump_writer.hpp"
#include "sim/topology/formats/net/net_reader.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/formats/writers.hpp"
#include "sim/topology/structure.hpp"

namespace ibtwin::test {

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", what);
  std::abort();
}

/// The nodes that the seeds of tables and name maps speak of.
inline topology::Topology lab_fabric() {
  static const topology::Topology lab = topology::read_net_file(R"(
Hca 1 "a"
Hca 2 "b"
Switch 4 "s"
Switch 4 "t"
Rt 1 "r"
)",
                                                                "lab");
  return lab;
}

/// An Error from reading our own output escapes, and is a finding.
inline void check_loaded(const topology::Topology& loaded) {
  using namespace topology;
  // Writing a fabric of thousands of ports would only slow the search.
  constexpr std::size_t small = 64;
  if (loaded.node_count() > small) return;
  require(loaded.node_count() > 0, "a topology has nodes");
  const Topology from_net = read_net_file(write_net_file(loaded), "written");
  const Topology from_dump = read_net_file(write_dump(loaded), "written");
  for (const Topology* copy : {&from_net, &from_dump}) {
    require(copy->node_count() == loaded.node_count(), "writers keep the nodes");
    for (const Link& link : loaded.links()) {
      require(copy->peer(link.one) == link.other, "writers keep the links");
    }
  }
  const NamedTopology named(loaded);
  require(check_as_json(loaded, named.hosts).contains("slow_links"), "any fabric can be checked");
  require(!diff(named, named).has_changed_cables(), "a fabric is cabled like itself");
  for (const NodeId id : loaded.nodes()) {
    const std::string label = named.hosts.label_of(id);
    require(trim(label).empty() || named.hosts.find_node(label) == id, "a label finds its node");
  }
  require(!write_dot(loaded).empty(), "Graphviz is written");
  require(diameter(loaded).has_value(), "a small fabric has a diameter");
  require(weak_points(loaded).links.size() < loaded.node_count(), "bridges form a forest");
}

/// Reads the input again with `partial` where the error advises it.
template <class Read>
int check_reader(const std::uint8_t* data, std::size_t size, Read read) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  for (const bool partial : {false, true}) {
    std::optional<topology::Topology> loaded;
    try {
      loaded = read(text, topology::ReadOptions{.partial = partial, .warn = [](const auto&) {}});
    } catch (const Error& error) {
      const std::string_view message = error.what();
      require(message.starts_with("input:") && message[6] >= '1' && message[6] <= '9',
              "every error names the file and the line");
      if (message.find("--partial") == std::string_view::npos) break;
      continue;
    }
    check_loaded(*loaded);
    break;
  }
  return 0;
}

}  // namespace ibtwin::test
