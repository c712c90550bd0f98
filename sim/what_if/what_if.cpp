#include "sim/what_if/what_if.hpp"

#include <algorithm>

#include "sim/simulation/simulation.hpp"
#include "sim/topology/device_model.hpp"
#include "sim/what_if/hostlist.hpp"

namespace ibtwin::what_if {
namespace {

using simulation::Simulation;

/// The chips of a director, or of one of its boards, have names such as core1/L03/U2.
std::vector<NodeId> chips_of(const Simulation& simulation, const std::string& name) {
  std::vector<NodeId> chips = simulation.topology.nodes();
  std::erase_if(chips, [&](NodeId id) {
    return !simulation.topology.node(id).is_switch() ||
           !simulation.hosts.label_of(id).starts_with(name + '/');
  });
  return chips;
}

/// A description or a GUID may end as a port's name does, so nodes come first.
Outage outage_named(const Simulation& simulation, const std::string& name) {
  try {
    return {.nodes = faults::PowerOff::named(name, simulation.names).nodes};
  } catch (const Error&) {
    if (auto chips = chips_of(simulation, name); !chips.empty()) return {.nodes = std::move(chips)};
    return {.cables = {simulation.cabling.end_of(simulation.names.cabled_port(name))}};
  }
}

std::set<HostId> job_hosts(const Simulation& simulation, const std::string& list) {
  std::set<HostId> hosts;
  for (const std::string& name : expand_hostlist(list)) {
    const NodeId id = simulation.names.node(name);
    const topology::Node& node = simulation.topology.node(id);
    if (node.type != NodeType::adapter || is_aggregation_node(node))
      throw Error(fmt::format("a job runs on hosts, and \"{}\" is none", name));
    hosts.insert(simulation.hosts.host_of(id));
  }
  if (hosts.empty()) throw Error("the list of hosts is empty");
  return hosts;
}

Json routing_not_checked() {
  Json routing;
  for (const char* key : {"engine", "fallback_from", "fallback_reason", "sound", "reason", "paths",
                          "unreachable_paths", "credit_loops", "broken_trees"}) {
    routing[key] = nullptr;
  }
  routing["hottest_links"] = Json::array();
  return routing;
}

class Study {
 public:
  Study(const topology::Topology& topology, const Question& question)
      : topology_(topology), question_(question), options_(question.trial) {
    // A snapshot's faults and a net file's commands take effect only in a running fabric.
    twin::Twin survey(topology, {.sm = twin::Sm::none, .pace = simulation::Pace::manual});
    survey.with([&](Simulation& simulation, twin::Managers&) {
      map_.emplace(simulation.topology, simulation.fabric);
      for (const std::string& name : question.without)
        outage_ = outage_ + outage_named(simulation, name);
      if (question.hosts) options_.job = job_hosts(simulation, *question.hosts);
    });
    before_ = map_->damage({});
    after_ = map_->damage(outage_);
  }

  Json answer() && {
    Json result = describe_damage();
    if (question_.engines.empty()) {
      result.update(before_and_after(options_));
      result["sound"] = result["after"]["sound"];
    } else {
      compare_engines(result);
    }
    if (question_.rank != Rank::nothing) result["ranking"] = ranking();
    result["warnings"] = warnings_;
    return result;
  }

 private:
  struct Candidate {
    Outage outage;
    Json names;
  };

  [[nodiscard]] Json names_of(const std::vector<HostId>& hosts) const {
    Json names = Json::array();
    for (const HostId host : hosts) names.push_back(map_->hosts[host].name);
    return names;
  }

  [[nodiscard]] Json describe_damage() const {
    const topology::Hosts& hosts = map_->hosts;
    Json degraded = Json::array();
    for (const auto& [id, host] : after_.hosts) {
      if (host.ports_left == 0) continue;
      Json lost = Json::array();
      for (const End port : host.ports_lost) lost.push_back(hosts.label_of(port));
      degraded.push_back(
          {{"host", hosts[id].name}, {"ports_lost", lost}, {"ports_left", host.ports_left}});
    }
    Json cables = Json::array();
    for (const auto& [one, other] : after_.cables_lost)
      cables.push_back({{"port", hosts.label_of(one)}, {"peer", hosts.label_of(other)}});
    const auto& job = options_.job;
    return {{"without", question_.without},
            {"hosts", map_->host_count()},
            {"hosts_lost", names_of(after_.hosts_lost())},
            {"hosts_degraded", degraded},
            {"switch_cables", map_->switch_cable_count()},
            {"switch_cables_lost", after_.switch_cables_lost},
            {"switch_capacity_lost", after_.switch_capacity_lost},
            {"cables_lost", cables},
            {"job", job ? names_of({job->begin(), job->end()}) : Json()}};
  }

  Json state(const Damage& damage, std::optional<Trial>& trial) const {
    Json state{{"oversubscription", nullptr}};
    if (damage.worst) {
      state["oversubscription"] = {{"ratio", damage.worst->ratio},
                                   {"node", map_->hosts.label_of(damage.worst->node)},
                                   {"pod", damage.worst->is_pod}};
    }
    state.update(trial ? trial->routing(damage) : routing_not_checked());
    return state;
  }

  /// Leaves the outage in force on `trial_`.
  Json before_and_after(const TrialOptions& options) {
    if (options.twin.sm != twin::Sm::none) trial_.emplace(*map_, topology_, options, after_);
    Json states{{"before", state(before_, trial_)}};
    if (trial_) trial_->change({}, outage_);
    states["after"] = question_.without.empty() ? states["before"] : state(after_, trial_);
    for (const std::string& warning : trial_ ? trial_->warnings() : std::vector<std::string>()) {
      if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
    }
    return states;
  }

  /// An engine that cannot bring the fabric up is a result too, unless none can.
  void compare_engines(Json& result) {
    Json engines = Json::array();
    for (const std::string& name : question_.engines) {
      question_.on_progress(engines.size(), question_.engines.size());
      TrialOptions options = options_;
      options.twin.sm = name == "builtin" ? twin::Sm::builtin : twin::Sm::opensm;
      options.engine = name;
      Json entry{{"name", name}, {"error", nullptr}, {"before", nullptr}, {"after", nullptr}};
      try {
        const Json states = before_and_after(options);
        entry.update(states);
        if (!result.contains("after")) result.update(states);
      } catch (const Error& error) {
        entry["error"] = error.what();
      }
      engines.push_back(entry);
    }
    question_.on_progress(engines.size(), engines.size());
    if (!result.contains("after")) throw Error(engines[0]["error"].get<std::string>());
    result["sound"] = std::all_of(engines.begin(), engines.end(), [](const Json& entry) {
      return entry["error"].is_null() && entry["after"]["sound"] == true;
    });
    result["engines"] = engines;
  }

  [[nodiscard]] std::vector<Candidate> candidates() const {
    const topology::Hosts& hosts = map_->hosts;
    std::vector<Candidate> all;
    if (question_.rank == Rank::switches) {
      for (const End port : after_.switches)
        all.push_back({{.nodes = {port.node}}, {{"without", hosts.label_of(port.node)}}});
      return all;
    }
    std::set<End> lost;
    for (const topology::Link& cable : after_.cables_lost) lost.insert(cable.one);
    for (const auto& [one, other] : map_->cables()) {
      if (lost.contains(one)) continue;
      all.push_back(
          {{.cables = {one}}, {{"without", hosts.label_of(one)}, {"peer", hosts.label_of(other)}}});
    }
    return all;
  }

  Json state_without(const Outage& further, const Damage& damage) {
    if (!trial_) return state(damage, trial_);
    if (trial_->survives(damage)) {
      trial_->change(std::exchange(further_, further), further);
      return state(damage, trial_);
    }
    std::optional<Trial> with_standby(std::in_place, *map_, topology_, options_, damage);
    with_standby->change({}, outage_ + further);
    return state(damage, with_standby);
  }

  Json ranking_entry(const Candidate& candidate) {
    const Damage damage = map_->damage(outage_ + candidate.outage);
    const Json after = state_without(candidate.outage, damage);
    const std::vector<HostId> lost = damage.hosts_lost();
    const Json& hottest = after["hottest_links"];
    Json entry = candidate.names;
    entry.update({{"hosts_lost", names_of(lost)},
                  {"degraded_hosts", damage.hosts.size() - lost.size()},
                  {"switch_capacity_lost", damage.switch_capacity_lost},
                  {"oversubscription", damage.worst ? Json(damage.worst->ratio) : Json()},
                  {"most_paths", hottest.empty() ? Json() : hottest[0]["paths"]},
                  {"sound", after["sound"]},
                  {"engine", after["engine"]},
                  {"fallback_from", after["fallback_from"]}});
    return entry;
  }

  Json ranking() {
    const std::vector<Candidate> all = candidates();
    std::vector<Json> entries;
    for (const Candidate& candidate : all) {
      question_.on_progress(entries.size(), all.size());
      entries.push_back(ranking_entry(candidate));
    }
    question_.on_progress(all.size(), all.size());
    std::ranges::stable_sort(entries, std::greater(), [](const Json& entry) {
      const auto number = [&](const char* key) {
        return entry[key].is_null() ? 0 : entry[key].get<double>();
      };
      return std::tuple(entry["hosts_lost"].size(), entry["sound"] == false,
                        number("degraded_hosts"), number("oversubscription"), number("most_paths"),
                        number("switch_capacity_lost"));
    });
    return entries;
  }

  const topology::Topology& topology_;
  const Question& question_;
  TrialOptions options_;
  std::optional<CableMap> map_;
  Outage outage_;
  Damage before_;
  Damage after_;
  std::optional<Trial> trial_;
  /// What a ranking has added to the outage on `trial_`.
  Outage further_;
  std::vector<std::string> warnings_;
};

}  // namespace

Json answer(const topology::Topology& topology, const Question& question) {
  return Study(topology, question).answer();
}

bool is_harmful(const Json& result) {
  const auto harms = [](const Json& each) {
    return !each["hosts_lost"].empty() || each["sound"] == false;
  };
  const Json ranking = result.value("ranking", Json::array());
  return harms(result) || std::any_of(ranking.begin(), ranking.end(), harms);
}

}  // namespace ibtwin::what_if
