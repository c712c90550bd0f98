#include "sim/control/site_files.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ibtwin::control {
namespace {

/// A port that is only unplugged is no mistake in the file. Empty if there is none.
std::string about_unknown_ports(const Simulation& simulation, const SubnetManagers::Notes& notes) {
  std::size_t count = 0;
  std::string first;
  for (const Guid guid : notes.ports_not_found) {
    const auto node = simulation.topology.find(guid);
    if (node &&
        std::ranges::count(simulation.topology.node(*node).ports, guid, &topology::Port::guid) > 0)
      continue;
    if (count++ > 0) continue;
    first =
        fmt::format("{:#018x}{}", raw(guid),
                    node ? fmt::format(", the node GUID of {}", simulation.names.of(*node)) : "");
  }
  if (count == 0) return {};
  return fmt::format(
      "{} has {} that no port of this fabric has, such as {}. OpenSM passes over them.",
      notes.partitions_file, count == 1 ? "a GUID" : fmt::format("{} GUIDs", count), first);
}

}  // namespace

std::vector<inspect::UmadFinding> site_file_findings(const Simulation& simulation,
                                                     SubnetManagers& managers) {
  std::vector<inspect::UmadFinding> findings;
  for (unsigned number = 0; number < managers.count(); ++number) {
    const SubnetManagers::Notes notes = managers.notes(number);
    const auto add = [&](std::string_view kind, const std::string& message) {
      // The OpenSMs of several subnets read the same files.
      if (message.empty() ||
          std::ranges::count(findings, message, &inspect::UmadFinding::message) > 0)
        return;
      findings.push_back({.kind = kind,
                          .process = "opensm",
                          .pid = notes.pid,
                          .host = simulation.hosts[simulation.hosts.host_of(notes.node)].name,
                          .count = 1,
                          .message = message});
    };
    for (const auto& [kind, message] : notes.mistakes) add(kind, message);
    // Each subnet's OpenSM misses the ports of the others, which the topology has all the same.
    add("partitions-file", about_unknown_ports(simulation, notes));
  }
  return findings;
}

std::vector<inspect::UmadFinding> all_findings(Simulation& simulation, SubnetManagers& managers) {
  std::vector<inspect::UmadFinding> findings = site_file_findings(simulation, managers);
  std::ranges::move(inspect::umad_findings(simulation.kernel, simulation.names),
                    std::back_inserter(findings));
  return findings;
}

std::map<unsigned, std::string> partition_names(SubnetManagers& managers) {
  std::map<unsigned, std::string> names;
  for (unsigned number = 0; number < managers.count(); ++number)
    names.merge(managers.notes(number).partition_names);
  return names;
}

std::vector<std::string> rate_warnings(const Simulation& simulation, SubnetManagers& managers) {
  constexpr std::array first_with_ndr{3U, 3U, 24U};
  const auto is_ndr = [&](const topology::Link& link) {
    return simulation.topology.rate(link).speed >= Speed::ndr;
  };
  for (unsigned number = 0; number < managers.count(); ++number) {
    const auto version = managers.notes(number).version;
    if (version && *version < first_with_ndr &&
        std::ranges::any_of(simulation.topology.links(), is_ndr)) {
      return {
          fmt::format("OpenSM {}.{}.{} does not know NDR, and calls a path over 4xNDR links 40 "
                      "Gb/s; 3.3.24 knows it",
                      (*version)[0], (*version)[1], (*version)[2])};
    }
  }
  return {};
}

}  // namespace ibtwin::control
