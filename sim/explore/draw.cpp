// Schedules of several steps, drawn from a seed: a few events, each perhaps with something that
// happens while the SM is dealing with it.
#include "sim/explore/plan.hpp"
#include "sim/fabric/chance.hpp"
#include "sim/wire/smp.hpp"

namespace ibtwin::explore {
namespace {

class Drawing {
 public:
  Drawing(const Plan::Parts& parts, std::uint64_t seed) : parts_(parts), seed_(seed) {}

  Schedule draw() {
    // An SM whose adapter goes away can only end, so no step may touch the second one's.
    // The first adapter is mostly next to the first SM, and so finds it early in its discovery.
    second_sm_ =
        below(2) == 0 && !parts_.adapters.empty() ? parts_.adapters[0] : pick(parts_.adapters);
    if (parts_.has_opensm && parts_.nodes.size() > 1) std::erase(parts_.nodes, second_sm_);
    for (auto& list : parts_.smps)
      std::erase_if(list, [&](const Smps& smps) { return as_word(smps.node) == second_sm_; });
    double at = 0;
    for (std::size_t events = 1 + below(3); events > 0; --events) {
      add_event(at);
      at += pick(std::array{0.0, 0.5, 2.0, 12.0});
    }
    // A double would lose a larger seed in some readers of JSON.
    return {.seed = seed_ % 1'000'000, .steps = std::move(steps_)};
  }

 private:
  std::size_t below(std::size_t bound) { return fabric::mix(seed_, draws_++) % bound; }

  template <class List>
  typename List::value_type pick(const List& list) {
    return list.empty() ? typename List::value_type() : list[below(list.size())];
  }

  void add_event(double at) {
    const std::vector<Smps>& sweep = parts_.smps[raw(Phase::live)];
    switch (below(parts_.has_opensm ? 8 : 5)) {
      case 0:
      case 1: return add_new_switch(at);
      case 2:
      case 3:
      case 4: steps_.push_back(hardware_fault(at)); break;
      case 5: return add_second_sm(at);
      case 6:
        steps_.push_back(smp_fault(at, pick(sweep)));
        steps_.push_back({.at = at, .commands = {"sm-reload"}});
        break;
      default: {
        // A node that has rebooted gets what it got at bring-up.
        const Smps smps = pick(parts_.smps[raw(Phase::bring_up)]);
        steps_.push_back(smp_fault(at, smps));
        steps_.push_back({.at = at, .commands = {"reboot " + as_word(smps.node)}});
      }
    }
    if (below(3) > 0) add_reaction(at, pick(sweep));
  }

  Step hardware_fault(double at) {
    const std::string node = pick(parts_.nodes);
    const std::string port = pick(parts_.cables)[0];
    const std::string command = pick(std::array{
        "unplug " + port, "power-off " + node, "reboot " + node, "degrade " + port + " --width 1",
        "flap " + port + " --period 0.5 --count 3", "drop --link " + port + " --probability 0.3"});
    return {.at = at, .commands = {command}, .lasts = pick(std::array{0.1, 1.0, 15.0})};
  }

  Step smp_fault(double at, const Smps& smps) {
    const std::string node = as_word(smps.node);
    const std::string command =
        pick(std::array{"silence " + node, "delay 1 --node " + node, "reorder --node " + node,
                        "duplicate --node " + node});
    return {.at = at, .commands = {command + " " + selectors_of(smps)}};
  }

  /// It goes on a free port if there is one, and otherwise between a host and its switch. Neither
  /// makes a new cycle, for which a routing engine might promise nothing.
  void add_new_switch(double at) {
    const std::string name = fmt::format("new-switch{}", steps_.size());
    Step step{.at = at, .commands = {"add-node " + name + " --type switch --ports 8"}};
    if (parts_.free_switch_ports.empty()) {
      const auto ends = pick(parts_.host_cables.empty() ? parts_.cables : parts_.host_cables);
      step.commands.insert(step.commands.end(),
                           {"disconnect " + ends[0], fmt::format("connect {}:1 {}", name, ends[0]),
                            fmt::format("connect {}:2 {}", name, ends[1])});
    } else {
      step.commands.push_back(fmt::format("connect {}:1 {}", name, pick(parts_.free_switch_ports)));
    }
    steps_.push_back(step);
    Smps smps = pick(parts_.to_new_switch);
    smps.node = name;
    add_reaction(at, smps);
  }

  /// With a higher priority it is handed the subnet. With a lower one it may have to take over.
  void add_second_sm(double at) {
    if (second_sm_.empty()) return;
    const std::string host = std::exchange(second_sm_, "");
    const bool is_higher = below(2) == 0;
    const std::string start = fmt::format("sm-start {} -- --priority {}", host, is_higher ? 9 : 0);
    // A slow cable keeps it discovering for longer, while the first SM sweeps and finds it.
    const char* slow = pick(std::array{"NodeInfo", "NodeDescription", "PortInfo"});
    if (is_higher)
      steps_.push_back(
          {.at = at, .commands = {fmt::format("delay 0.15 --link {} --attribute {}", host, slow)}});
    steps_.push_back({.at = at, .commands = {start}});
    if (!is_higher) steps_.push_back({.at = at + 2, .commands = {"sm-kill 0"}});
  }

  /// Something that happens as one of the SM's SMPs arrives.
  void add_reaction(double at, const Smps& smps) {
    Step step = hardware_fault(at);
    switch (below(4)) {
      case 0: break;
      case 1:
        step.commands = {"reboot " + (smps.node.empty() ? pick(parts_.nodes) : as_word(smps.node))};
        break;
      default: step = {.at = at, .commands = sa_queries()};
    }
    if (parts_.has_opensm && !smps.node.empty()) step.on = smps;
    if (step.on && smps.attribute == wire::smp::port_info) step.nth = 1 + below(3);
    // It must be waiting before its event begins.
    steps_.insert(steps_.end() - (parts_.has_opensm ? 1 : 0), step);
  }

  /// Every table that a monitor may list. PathRecords are left out: all pairs would take too long.
  [[nodiscard]] std::vector<std::string> sa_queries() const {
    std::vector<std::string> commands;
    for (const auto& [value, name] : wire::attribute_names()) {
      if (value.mgmt_class == wire::MgmtClass::administration && name.ends_with("Record") &&
          name.find("Path") == std::string_view::npos &&
          name_of(*value.mgmt_class, value.attribute) == name)
        commands.push_back(fmt::format("sa-query {} {}", parts_.sm_port, name));
    }
    return commands;
  }

  Plan::Parts parts_;
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
  std::vector<Step> steps_;
  /// The host for a second SM. Empty once that has started.
  std::string second_sm_;
};

}  // namespace

Schedule draw_schedule(const Plan::Parts& parts, std::uint64_t seed) {
  return Drawing(parts, seed).draw();
}

}  // namespace ibtwin::explore
