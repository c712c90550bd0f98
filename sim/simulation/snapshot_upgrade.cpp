#include "sim/simulation/snapshot_upgrade.hpp"

namespace ibtwin::simulation {
namespace {

std::string node_at(std::uint64_t index, const inspect::Names& names) {
  if (index >= names.fabric().node_count()) throw Error("it names a node that does not exist");
  return names.id_of(static_cast<NodeId>(index));
}

std::string port_at(std::uint64_t index, const inspect::Names& names) {
  const fabric::Fabric& fabric = names.fabric();
  if (index > raw(fabric[static_cast<NodeId>(fabric.node_count() - 1)].ports().back()))
    throw Error("it names a port that does not exist");
  return names.id_of(static_cast<fabric::PortId>(index));
}

void upgrade_fault(Json& fault, const inspect::Names& names) {
  if (fault.contains("cables")) {
    for (Json& ends : fault["cables"]) {
      for (Json& end : ends) end = port_at(end, names);
    }
  }
  if (!fault.contains("key")) return;
  // "Error at port 12" or "Error at node 3", from ibsim's command of that name.
  const std::string key = fault["key"];
  const std::string words = key.substr(0, key.rfind(' ') + 1);
  const std::uint64_t index = std::stoull(key.substr(words.size()));
  fault["label"] = words + (words.ends_with("port ") ? port_at : node_at)(index, names);
}

}  // namespace

Json upgrade_faults_of_version_1(Json faults, const inspect::Names& names) {
  for (Json& fault : faults) {
    try {
      upgrade_fault(fault, names);
    } catch (const std::exception& error) {
      throw Error(fmt::format("the snapshot's fault {} cannot be made again: {}", to_text(fault),
                              error.what()));
    }
  }
  return faults;
}

}  // namespace ibtwin::simulation
