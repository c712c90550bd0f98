#include "sim/what_if/trial.hpp"

#include <algorithm>
#include <csignal>
#include <thread>

#include "sim/control/check_report.hpp"
#include "sim/control/site_files.hpp"
#include "sim/topology/subnets.hpp"
#include "sim/twin/managers.hpp"

namespace ibtwin::what_if {
namespace {

using namespace std::chrono_literals;
using fabric::PortId;
using simulation::Simulation;
using twin::Managers;

simulation::Pace pace_for(const twin::TwinOptions& options) {
  return options.sm == twin::Sm::opensm ? simulation::Pace::real : simulation::Pace::manual;
}

twin::TwinOptions without_manager(twin::TwinOptions options) {
  options.pace = pace_for(options);
  options.sm = twin::Sm::none;
  return options;
}

PortId port_at(const fabric::Fabric& fabric, End end) { return fabric[end.node].port(end.port); }

void check_running(Managers& managers) {
  for (const std::string& message : managers.take_exit_messages()) throw Error(message);
  for (unsigned number = 0; number < managers.count(); ++number) {
    if (managers.state(number).status)
      throw Error("OpenSM has ended, but must stay to route again; leave out its --once");
  }
}

/// One sentence from the result of `ctl check`.
std::string first_fault(const Json& check) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  if (const Json& lost = check["unreachable"]["list"]; !lost.empty()) {
    return fmt::format("{} paths are lost, such as from {} to {}: {}",
                       to_text(check["unreachable"]["count"]), text(lost[0]["source"]),
                       text(lost[0]["destination"]), text(lost[0]["reason"]));
  }
  if (const Json& loops = check["credit_loops"]["list"]; !loops.empty()) {
    const Json& channels = loops[0]["channels"];
    return fmt::format("a credit loop of {} links runs through {}", channels.size(),
                       text(channels[0]["port"]));
  }
  return "a multicast tree is broken: " + text(check["broken_trees"]["list"][0]["reason"]);
}

}  // namespace

Trial::Trial(const CableMap& map, topology::Topology topology, TrialOptions options,
             const Damage& coming)
    : map_(map),
      options_(std::move(options)),
      twin_(std::move(topology), without_manager(options_.twin)) {
  check_lids_suffice(map_.topology);
  twin_.with([&](Simulation& simulation, Managers& managers) {
    start_managers(simulation, managers, coming);
  });
  if (has_opensm()) await_opensm();
}

Trial::~Trial() {
  try {
    twin_.with([&](Simulation&, Managers&) { check_.reset(); });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The fabric has stopped, so this thread may end the check.
  }
}

/// The ports that the SMs would get if the fabric had only what is kept.
std::vector<End> Trial::standby_ports(const Damage& coming) const {
  topology::Topology rest = map_.topology;
  const auto is_kept = [&](End end) {
    return coming.keeps(rest.node(end.node).is_switch() ? End{end.node} : end);
  };
  for (const auto& [one, other] : rest.links()) {
    if (!is_kept(one) || !is_kept(other)) rest.disconnect(one);
  }
  std::vector<End> ports = simulation::manager_ports(
      rest, topology::Hosts(rest),
      has_opensm() ? simulation::ManagerKind::opensm : simulation::ManagerKind::built_in);
  std::erase_if(ports, std::not_fn(is_kept));
  return ports;
}

void Trial::start_managers(Simulation& simulation, Managers& managers, const Damage& coming) {
  Managers::Settings settings{.command = options_.twin.opensm};
  if (!options_.engine.empty()) settings.options = {"-R", options_.engine};
  sm_ports_ = has_opensm() ? managers.default_ports(settings)
                           : simulation::manager_ports(map_.topology, map_.hosts,
                                                       simulation::ManagerKind::built_in);
  const std::vector<End> standbys = survives(coming) ? std::vector<End>() : standby_ports(coming);
  manager::Options built_in;
  for (End& port : sm_ports_) {
    Managers::Settings own = settings;
    const auto standby =
        std::ranges::find_if(standbys, [&](End each) { return map_.share_subnet(each, port); });
    if (!coming.keeps(port) && standby != standbys.end()) {
      warnings_.push_back(fmt::format("the SM's port {} is cut off; a standby on {} is assumed",
                                      map_.hosts.label_of(port), map_.hosts.label_of(*standby)));
      port = *standby;
      own.options.push_back(fmt::format("--guid={:#x}", raw(map_.topology.port(port).guid)));
    }
    if (has_opensm()) managers.start(port, own);
    built_in.ports.push_back(port_at(simulation.fabric, port));
  }
  if (!has_opensm()) simulation.start_manager(built_in);
}

bool Trial::survives(const Damage& damage) const {
  return std::ranges::all_of(sm_ports_, [&](End port) { return damage.keeps(port); });
}

void Trial::apply(const Outage& ending, const Outage& beginning) {
  twin_.with([&](Simulation& simulation, Managers&) {
    faults::Cabling& cabling = simulation.cabling;
    const auto cable = [&](End end) { return cabling.cable_of(port_at(simulation.fabric, end)); };
    for (const NodeId node : beginning.nodes) cabling.cut_power(node);
    for (const End end : beginning.cables) cabling.pull(cable(end));
    for (const NodeId node : ending.nodes) cabling.restore_power(node);
    for (const End end : ending.cables) cabling.push(cable(end));
    if (simulation.manager) simulation.manager->end_pause();
  });
}

void Trial::change(const Outage& ending, const Outage& beginning) {
  // The built-in manager's tables depend only on the present links, and OpenSM's on earlier ones.
  if (!has_opensm()) return apply(ending, beginning);
  apply(ending, {});
  await_opensm();
  apply({}, beginning);
  await_opensm();
}

void Trial::await_opensm() {
  const std::string request = to_text({{"command", "wait"}, {"arguments", {{"caught_up", true}}}});
  const auto start = std::chrono::steady_clock::now();
  const std::chrono::milliseconds longest(5 + map_.topology.node_count() / 10);
  // How often OpenSM has been seen at rest, though the fabric is not as it should be.
  unsigned idle_looks = 0;
  constexpr unsigned looks_before_prompt = 5;
  // The question looks at every port, and must leave the fabric's thread to OpenSM.
  for (auto pause = 5ms;;
       std::this_thread::sleep_for(pause), pause = std::min(2 * pause, longest)) {
    const Json response = Json::parse(twin_.respond(request));
    if (response.contains("error")) throw Error(response["error"].get<std::string>());
    twin_.with([](Simulation&, Managers& managers) { check_running(managers); });
    if (response["ok"] == true) return;
    const auto waited = std::chrono::steady_clock::now() - start;
    bool is_over = true;
    twin_.with([&](Simulation& simulation, Managers& managers) {
      // A trap may have been lost with the cable, and a site may have turned periodic sweeps off.
      const bool prompts = managers.are_idle() && ++idle_looks == looks_before_prompt;
      for (unsigned number = 0; number < managers.count(); ++number) {
        if (prompts) managers.signal(number, SIGHUP);
        const fabric::Port& port = simulation.fabric[port_at(simulation.fabric, sm_ports_[number])];
        const bool has_given_up = managers.notes(number).routing.engine == "none" &&
                                  port.state() == wire::PortState::active;
        is_over = is_over && (has_given_up || port.state() == wire::PortState::down);
      }
    });
    if (is_over) return;
    if (waited > options_.patience) {
      throw Error(fmt::format("OpenSM has not finished in {} s: {}; see --timeout",
                              options_.patience.count(),
                              response["result"]["reason"].get<std::string>()));
    }
  }
}

void Trial::check(const std::vector<End>& ports) {
  twin_.with([&](Simulation& simulation, Managers&) {
    inspect::RouteCheck::Options options{.only_connected = true,
                                         .assumed_sl = options_.sl.value_or(0)};
    options.only_ports.emplace();
    for (const End end : ports) options.only_ports->push_back(port_at(simulation.fabric, end));
    check_.reset();
    // All paths of the built-in manager have SL 0.
    check_ = std::make_unique<control::CheckJob>(simulation, pace_for(options_.twin), options,
                                                 has_opensm() && !options_.sl);
  });
  for (bool is_done = false;; std::this_thread::sleep_for(2ms)) {
    twin_.with([&](Simulation&, Managers&) {
      check_->poll();
      is_done = check_->check().is_done();
    });
    if (is_done) return;
  }
}

/// A link to an adapter carries that adapter's paths under any routing, so it does not count.
Json Trial::load(const fabric::Fabric& fabric) const {
  const inspect::RoutingView& view = check_->check().view();
  const inspect::RouteReport& report = check_->check().report();
  std::vector<PortId> exits;
  for (std::uint32_t index = 0; index < view.ports.size(); ++index) {
    const inspect::RoutingView::Port& port = view.ports[index];
    if (std::max(port.owner, port.next_switch) != view.no_switch && report.loads[index] > 0)
      exits.push_back(PortId{index});
  }
  const std::size_t shown = std::min(exits.size(), options_.hottest_links);
  std::ranges::partial_sort(
      exits, exits.begin() + static_cast<std::ptrdiff_t>(shown), [&](PortId one, PortId other) {
        return std::pair(report.loads[raw(other)], one) < std::pair(report.loads[raw(one)], other);
      });
  const auto label = [&](PortId id) {
    return map_.hosts.label_of(End{fabric[id].node, fabric[id].number});
  };
  Json links = Json::array();
  for (const PortId exit : std::span(exits).first(shown)) {
    links.push_back({{"port", label(exit)},
                     {"peer", label(fabric[exit].peer)},
                     {"rate", name(fabric[exit].rate())},
                     {"paths", report.loads[raw(exit)]}});
  }
  return links;
}

/// Of several subnets, one in which OpenSM has fallen back speaks for all.
Json Trial::engine() {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Managers::Notes::Routing chosen{.engine = has_opensm() ? "" : "builtin"};
  twin_.with([&](Simulation&, Managers& managers) {
    for (unsigned number = 0; number < managers.count(); ++number) {
      const Managers::Notes::Routing routing = managers.notes(number).routing;
      if (chosen.engine.empty() || !routing.fallback_from.empty()) chosen = routing;
    }
  });
  return {{"engine", or_null(chosen.engine)},
          {"fallback_from", or_null(chosen.fallback_from)},
          {"fallback_reason", or_null(chosen.fallback_reason)}};
}

Json Trial::routing(const Damage& damage) {
  Json result = engine();
  check(damage.ports);
  twin_.with([&](Simulation& simulation, Managers&) {
    const inspect::RouteReport& report = check_->check().report();
    result.update(
        {{"sound", report.is_sound()},
         {"reason",
          report.is_sound() ? Json() : Json(first_fault(describe_check(simulation, *check_, 1)))},
         {"paths", report.paths},
         {"unreachable_paths", report.lost_paths()},
         {"credit_loops", report.credit_loops.size()},
         {"broken_trees", report.broken_trees.size()}});
  });
  if (options_.job) {
    std::vector<End> ports = damage.ports;
    std::erase_if(ports,
                  [&](End end) { return !options_.job->contains(map_.hosts.host_of(end.node)); });
    check(ports);
  }
  twin_.with([&](Simulation& simulation, Managers&) {
    result["hottest_links"] = load(simulation.fabric);
  });
  return result;
}

std::vector<std::string> Trial::warnings() {
  std::vector<std::string> all = warnings_;
  twin_.with([&](Simulation& simulation, Managers& managers) {
    for (const auto& finding : control::site_file_findings(simulation, managers))
      all.push_back(finding.message);
  });
  return all;
}

}  // namespace ibtwin::what_if
