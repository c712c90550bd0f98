// Reading texts and fixtures as the command would, with warnings and errors kept for inspection.
#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>

#include "sim/topology/formats/readers.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::topology {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

inline std::string fixture(const std::string& name) {
  const std::ifstream file(IBTWIN_SOURCE_DIR "/tests/fixtures/" + name);
  if (!file) throw Error(name + ": no such fixture");
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  EXPECT_THAT(text, HasSubstr(from));
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

template <class Work>
std::string error_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

struct Loader {
  bool partial = false;
  /// For includes. Others come from the fixtures.
  std::map<std::string, std::string> files;
  std::vector<std::string> warnings;

  ReadOptions options() {
    return {.partial = partial,
            .warn = [this](const std::string& text) { warnings.push_back(text); },
            .include =
                [this](const std::string& name, std::string_view) {
                  return File{name, files.contains(name) ? files[name] : fixture(name)};
                },
            .system_definitions =
                [this](std::string_view) {
                  std::vector<File> all;
                  for (const char* name : {"Shelf.ibnl", "Server.ibnl"})
                    all.push_back({name, files.contains(name) ? files[name] : fixture(name)});
                  return all;
                }};
  }
  Topology operator()(const std::string& text) { return read_topology({"f", text}, options()); }
};

inline Topology load(const std::string& text) { return Loader{}(text); }

inline std::string refusal(const std::string& text) {
  return error_of([&] { load(text); });
}

inline NodeId id_of(const Topology& topology, const std::string& id) {
  return topology.find(id).value();
}

inline End end_of(const Topology& topology, const std::string& id, unsigned port) {
  return {id_of(topology, id), port_number(port)};
}

/// What every format states: for each end of a link, the descriptions, GUIDs, LIDs and the rate.
inline std::set<std::string> wiring(const Topology& topology) {
  const auto describe = [&](End end) {
    const Node& node = topology.node(end.node);
    const Port& port = node.ports[node.is_switch() ? 0 : raw(end.port)];
    std::ostringstream text;
    text << node.description << '[' << +raw(end.port) << "] " << std::hex << raw(port.guid) << ' '
         << raw(port.lid);
    return text.str();
  };
  std::set<std::string> ends;
  for (const Link& link : topology.links()) {
    const std::string rate = ' ' + name(topology.rate(link)) + ' ';
    ends.insert(describe(link.one) + rate + describe(link.other));
    ends.insert(describe(link.other) + rate + describe(link.one));
  }
  return ends;
}

}  // namespace ibtwin::topology
