// Who can talk to whom: the members of each partition, and what the SA says of their paths.
#include <set>

#include "sim/arguments/words.hpp"
#include "sim/control/describe.hpp"
#include "sim/control/path_job.hpp"
#include "sim/control/site_files.hpp"
#include "sim/topology/formats/writers.hpp"

namespace ibtwin::control {
namespace {

struct Partition {
  /// Whether each is a full member.
  std::map<fabric::PortId, bool> members;
  std::set<unsigned> levels;
  std::set<unsigned> mtus;
  std::set<unsigned> rate_codes;
  std::uint64_t paths = 0;
  bool is_sampled = false;
};

using Partitions = std::map<unsigned, Partition>;

bool is_talking_port(const Simulation& simulation, fabric::PortId id) {
  const fabric::Port& port = simulation.fabric[id];
  const topology::Node& node = simulation.topology.node(port.node);
  return !node.is_switch() && !is_aggregation_node(node) && port.state() == wire::PortState::active;
}

/// By the ports' own tables, which are what the hardware obeys.
Partitions partitions_of(const Simulation& simulation) {
  Partitions partitions;
  for (const NodeId node : simulation.topology.nodes()) {
    for (const fabric::PortId port : simulation.fabric[node].ports()) {
      if (!is_talking_port(simulation, port)) continue;
      for (const PKey key : simulation.fabric[port].tables().p_keys.written()) {
        if (partition_of(key) == 0) continue;
        bool& is_full = partitions[partition_of(key)].members[port];
        is_full = is_full || raw(key) != partition_of(key);
      }
    }
  }
  return partitions;
}

/// Every path has a full member at one end, so it asks for the paths to those.
void add_questions(const Simulation& simulation, const SmPorts& sms, unsigned number,
                   Partition& partition, std::deque<PathJob::Question>& questions) {
  constexpr std::size_t max_paths = 1'000'000;
  const auto lids = std::make_shared<std::set<std::pair<fabric::PortId, Lid>>>();
  std::vector<fabric::PortId> full;
  for (const auto& [port, is_full] : partition.members) {
    if (sms.of(port) == fabric::PortId::none) continue;
    lids->emplace(sms.of(port), simulation.fabric[port].lid());
    if (is_full) full.push_back(port);
  }
  const std::size_t step = full.size() * lids->size() / max_paths + 1;
  partition.is_sampled = step > 1;
  for (std::size_t index = 0; index < full.size(); index += step) {
    const fabric::PortId sm = sms.of(full[index]);
    const Lid lid = simulation.fabric[full[index]].lid();
    const auto note = [&partition, lids, sm, lid](const std::vector<inspect::PathAnswer>& paths) {
      for (const inspect::PathAnswer& path : paths) {
        if (path.source == lid || !lids->contains({sm, path.source})) continue;
        ++partition.paths;
        partition.levels.insert(path.sl);
        partition.mtus.insert(mtu_bytes(path.mtu_code));
        partition.rate_codes.insert(path.rate_code);
      }
    };
    questions.push_back(
        {sm, {.destination = lid, .p_key = static_cast<PKey>(number | 0x8000U)}, note});
  }
}

/// A host's name stands for all its active ports. Where they differ, each is named.
Json members_of(const Simulation& simulation, const Partition& partition, bool full) {
  std::map<HostId, std::vector<fabric::PortId>> by_host;
  for (const auto& [port, is_full] : partition.members) {
    if (is_full == full)
      by_host[simulation.hosts.host_of(simulation.fabric[port].node)].push_back(port);
  }
  Json names = Json::array();
  for (const auto& [id, ports] : by_host) {
    std::set<fabric::PortId> active;
    for (const topology::Device& device : simulation.hosts[id].devices) {
      for (const fabric::PortId port : simulation.fabric[device.node].ports()) {
        if (is_talking_port(simulation, port)) active.insert(port);
      }
    }
    if (active.size() == ports.size()) {
      names.push_back(simulation.names.of(simulation.hosts[id].devices.front().node));
    } else {
      for (const fabric::PortId port : ports) names.push_back(simulation.names.of(port));
    }
  }
  return names;
}

Json describe_partitions(Simulation& simulation, SubnetManagers& managers,
                         const Partitions& partitions) {
  const std::map<unsigned, std::string> names = partition_names(managers);
  Json list = Json::array();
  for (const auto& [number, partition] : partitions) {
    Json rates = Json::array();
    for (const unsigned code : partition.rate_codes) rates.push_back(rate_gbps(code));
    std::sort(rates.begin(), rates.end());
    list.push_back({{"p_key", p_key_text(number)},
                    {"name", names.contains(number) ? Json(names.at(number)) : Json()},
                    {"sl", partition.levels},
                    {"mtu", partition.mtus},
                    {"gbps", rates},
                    {"full", members_of(simulation, partition, true)},
                    {"limited", members_of(simulation, partition, false)},
                    {"paths", partition.paths},
                    {"sampled", partition.is_sampled}});
  }
  Json mistakes = Json::array();
  for (const auto& finding : site_file_findings(simulation, managers))
    mistakes.push_back(finding.message);
  return {{"partitions", list},
          {"mistakes", mistakes},
          {"warnings", rate_warnings(simulation, managers)}};
}

Json list_partitions(Simulation& simulation, SubnetManagers& managers, Numbered<PathJob>& jobs,
                     const Arguments& arguments) {
  if (arguments.has("job")) return PathJob::poll(jobs, arguments.integer("job"));
  const auto partitions = std::make_shared<Partitions>(partitions_of(simulation));
  if (partitions->empty()) throw Error("no adapter is active; has a subnet manager run?");
  const SmPorts sms(simulation.fabric);
  std::deque<PathJob::Question> questions;
  for (auto& [number, partition] : *partitions)
    add_questions(simulation, sms, number, partition, questions);
  const auto result = [&simulation, &managers, partitions](const std::string& failure) {
    if (!failure.empty()) throw Error("partitions: " + failure);
    return describe_partitions(simulation, managers, *partitions);
  };
  constexpr std::chrono::seconds patience{15};
  return PathJob::poll(
      jobs, PathJob::add(jobs, std::make_shared<PathJob>(simulation, std::move(questions), patience,
                                                         result)));
}

std::string members_line(std::string_view kind, const Json& names) {
  constexpr std::size_t longest = 400;
  if (names.empty()) return {};
  // A port's number is no part of a range.
  std::vector<std::string> hosts;
  std::string ports;
  for (const std::string name : names) {
    if (name.find(':') == std::string::npos) {
      hosts.push_back(name);
    } else {
      ports += "," + name;
    }
  }
  std::string text = (topology::hostlist(hosts) + ports).substr(hosts.empty() ? 1 : 0);
  if (text.size() > longest) text = text.substr(0, longest) + "... (--json lists all)";
  return show_plainly({{fmt::format("  {} {}", names.size(), kind), text}});
}

std::string show_partitions(const Json& result) {
  if (result.contains("job")) return "The SA has not answered yet; see --timeout.\n";
  const auto joined = [](const Json& values) {
    std::string text;
    for (const Json& value : values) text += (text.empty() ? "" : ", ") + value.dump();
    return text;
  };
  std::string text;
  for (const Json& each : result["partitions"]) {
    const std::string name = each["name"].is_null() ? "" : " " + each["name"].get<std::string>();
    const std::string paths =
        each["paths"] == 0
            ? "no paths"
            : fmt::format("SL {}; MTU {}; {} Gb/s{}", joined(each["sl"]), joined(each["mtu"]),
                          joined(each["gbps"]),
                          each["sampled"] == true ? "; from a sample of its paths" : "");
    text += show_plainly({{each["p_key"].get<std::string>() + name, paths}}) +
            members_line("full", each["full"]) + members_line("limited", each["limited"]);
  }
  text += "Two members of a partition can talk, unless both are limited.\n";
  for (const Json& warning : result["warnings"]) text += show_plainly({{"warning", warning}});
  for (const Json& mistake : result["mistakes"]) text += show_plainly({{"mistake", mistake}});
  return text;
}

}  // namespace

void add_partition_commands(Commands& commands) {
  commands.push_back(
      {"partitions",
       Effect::query,
       "List the hosts of each partition, with the SL, MTU and rate of their paths",
       "partitions",
       {{"timeout", Use::option, "Seconds to wait for the result", "3600"},
        {"job", Use::option, "Ask again about a query that is under way; ctl does that itself"}},
       list_partitions,
       show_partitions,
       [](const Json& result) { return !result.contains("job") && result["mistakes"].empty(); }});
}

}  // namespace ibtwin::control
