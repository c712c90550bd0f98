#include "sim/explore/plan.hpp"

#include <algorithm>
#include <set>

#include "sim/fabric/chance.hpp"
#include "sim/simulation/simulation.hpp"

namespace ibtwin::explore {
namespace {

const Step sweep_again{.commands = {"sm-reload"}};

std::string port_word(const topology::Topology& topology, topology::End end) {
  return as_word(fmt::format("{}:{}", topology.node(end.node).id, raw(end.port)));
}

Plan::Parts parts_of(const Subject& subject, const Verdict& clean) {
  const topology::Topology& topology = subject.topology;
  const topology::Hosts hosts(topology);
  Plan::Parts parts{.has_opensm = subject.options.sm == twin::Sm::opensm};
  std::set<HostId> spared;
  using simulation::ManagerKind;
  const ManagerKind kind = parts.has_opensm ? ManagerKind::opensm : ManagerKind::built_in;
  for (const topology::End end : simulation::manager_ports(topology, hosts, kind)) {
    if (parts.sm_port.empty()) parts.sm_port = port_word(topology, end);
    if (parts.has_opensm) spared.insert(hosts.host_of(end.node));
  }
  if (parts.sm_port.empty())
    throw Error("the topology has no link, so there is nothing to explore");
  for (const NodeId id : topology.nodes()) {
    const topology::Node& node = topology.node(id);
    for (unsigned number = 1; node.is_switch() && number <= node.port_count(); ++number) {
      const topology::End end{id, port_number(number)};
      if (!topology.peer(end)) parts.free_switch_ports.push_back(port_word(topology, end));
    }
    if (spared.contains(hosts.host_of(id))) continue;
    parts.nodes.push_back(as_word(node.id));
    if (node.type == NodeType::adapter && node.smi_device.empty())
      parts.adapters.push_back(parts.nodes.back());
  }
  for (const topology::Link& link : topology.links()) {
    parts.cables.push_back({port_word(topology, link.one), port_word(topology, link.other)});
    if (!topology.node(link.one.node).is_switch() || !topology.node(link.other.node).is_switch())
      parts.host_cables.push_back(parts.cables.back());
  }
  std::set<Smps> to_switches;
  for (std::size_t phase = 0; phase < clean.smps.size(); ++phase) {
    for (const auto& [smps, count] : clean.smps[phase]) {
      const NodeId id = *topology.find(smps.node);
      if (!spared.contains(hosts.host_of(id))) parts.smps[phase].push_back(smps);
      if (topology.node(id).is_switch()) to_switches.insert({"", smps.attribute, smps.method});
    }
  }
  parts.to_new_switch.assign(to_switches.begin(), to_switches.end());
  return parts;
}

/// What real hardware can do to one kind of SMP, the likeliest to do harm first. A kernel tries an
/// SMP of OpenSM's four times, 200 ms apart. No device is known to answer one with `busy`.
std::vector<Step> single_faults(const Smps& smps, Phase phase) {
  const std::string node = as_word(smps.node);
  const std::string chosen = selectors_of(smps);
  const auto step = [&](const std::string& command) {
    return Step{.phase = phase, .commands = {command}};
  };
  return {step(fmt::format("silence {} {}", node, chosen)),
          {.phase = phase, .on = smps, .commands = {"reboot " + node}},
          step(fmt::format("silence {} {} --count 4", node, chosen)),
          step(fmt::format("delay 1 --node {} {} --count 4", node, chosen)),
          step(fmt::format("duplicate --node {} {}", node, chosen))};
}

}  // namespace

std::string selectors_of(const Smps& smps) {
  const Json words = to_json(smps);
  return fmt::format("--class subnet --attribute {} --method {}",
                     words["attribute"].get<std::string>(), words["method"].get<std::string>());
}

Schedule clean_run(const Subject& subject) {
  return subject.options.sm == twin::Sm::opensm ? Schedule{.steps = {sweep_again}} : Schedule{};
}

Plan::Plan(const Subject& subject, const Verdict& clean, std::uint64_t seed)
    : seed_(seed), parts_(parts_of(subject, clean)) {
  make_grid(subject.topology);
}

void Plan::make_grid(const topology::Topology& topology) {
  // Nodes of one type mostly fail alike, so each round tries every fault on one more of each type.
  using Group = std::tuple<std::size_t, Phase, NodeType, wire::Attribute, wire::Method>;
  constexpr std::size_t most_rounds = 64;
  std::map<Group, std::size_t> sizes;
  std::multimap<std::pair<std::size_t, Group>, Schedule> by_round;
  for (const Phase phase : {Phase::bring_up, Phase::live}) {
    std::vector<Smps> shuffled = parts_.smps.at(raw(phase));
    std::ranges::stable_sort(shuffled, {}, [&](const Smps& smps) {
      return fabric::mix_bytes(seed_, to_text(to_json(smps)));
    });
    for (const Smps& smps : shuffled) {
      const NodeType type = topology.node(*topology.find(smps.node)).type;
      std::size_t rank = 0;
      for (const Step& step : single_faults(smps, phase)) {
        const Group group{rank++, phase, type, smps.attribute, smps.method};
        if (sizes[group] == most_rounds) continue;
        Schedule schedule{.seed = seed_, .steps = {step}};
        if (phase == Phase::live) schedule.steps.push_back(sweep_again);
        by_round.emplace(std::pair(sizes[group]++, group), std::move(schedule));
      }
    }
  }
  // The built-in manager sends no SMPs, so its grid is one of cables and nodes.
  for (std::size_t index = 0;
       !parts_.has_opensm && index < std::min(parts_.cables.size(), most_rounds); ++index) {
    for (const std::string& command : {"unplug " + parts_.cables[index][0],
                                       "power-off " + parts_.nodes[index % parts_.nodes.size()]})
      by_round.emplace(std::pair(index, Group()),
                       Schedule{.seed = seed_, .steps = {{.commands = {command}}}});
  }
  for (auto& [place, schedule] : by_round) {
    // The first two faults: losing every SMP of a kind, and rebooting at one.
    if (place.first == 0 && std::get<0>(place.second) < 2) ++first_round_;
    grid_.push_back(std::move(schedule));
  }
}

Schedule Plan::at(std::uint64_t index) const {
  if (index < first_round_) return grid_[index];
  // Two in three are drawn. Three, so that each of an even number of shards gets both kinds.
  const std::uint64_t later = index - first_round_;
  if (later % 3 == 0 && first_round_ + later / 3 < grid_.size())
    return grid_[first_round_ + later / 3];
  return draw_schedule(parts_, fabric::mix(seed_, index));
}

}  // namespace ibtwin::explore
