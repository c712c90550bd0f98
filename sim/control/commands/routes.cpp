#include "sim/arguments/words.hpp"
#include "sim/control/path_job.hpp"
#include "sim/control/site_files.hpp"
#include "sim/fabric/packets/route.hpp"

namespace ibtwin::control {
namespace {

using Outcome = fabric::Route::Outcome;

/// Why the route fails, naming the place.
std::string explain_route(Simulation& simulation, const fabric::Route& route) {
  const std::string port = simulation.names.of(route.last);
  switch (route.outcome) {
    case Outcome::no_lid: return port + " has no LID";
    case Outcome::inactive:
      return simulation.fabric[route.last].state() == wire::PortState::init
                 ? port + " is in Init; no subnet manager has activated it"
                 : port + " is not active";
    case Outcome::no_entry:
      return simulation.names.of(simulation.fabric[route.last].node) +
             " has no forwarding entry for it";
    case Outcome::loops: return "it runs in a loop through " + port;
    case Outcome::misdelivered: return "it ends at " + port;
    case Outcome::no_lane: return port + " maps its SL to VL15";
    case Outcome::lane_not_operational:
      return port + " maps its SL to a VL that is not operational";
    case Outcome::arrives: break;
  }
  return "it arrives";
}

fabric::PortId owner_of_lid(Simulation& simulation, const Arguments& arguments,
                            std::string_view name) {
  const auto lid = static_cast<Lid>(arguments.integer(name, 1, raw(Lid::first_multicast) - 1));
  for (const NodeId id : simulation.topology.nodes()) {
    const fabric::Node& node = simulation.fabric[id];
    for (unsigned number = node.first_number(); number <= (node.is_switch() ? 0 : node.port_count);
         ++number) {
      const fabric::PortId port = node.port(port_number(number));
      if (simulation.fabric[port].owns(lid)) return port;
    }
  }
  throw Error(fmt::format("no port has LID {}", raw(lid)));
}

fabric::Route follow(Simulation& simulation, const Arguments& arguments, fabric::PortId from,
                     fabric::PortId to) {
  const auto sl = static_cast<unsigned>(arguments.integer("sl", 0, 15));
  return fabric::follow_route(simulation.fabric, from, to, 0, sl);
}

Json describe_route(Simulation& simulation, fabric::PortId from, fabric::PortId to,
                    const fabric::Route& route) {
  if (route.outcome != Outcome::arrives) {
    throw Error(fmt::format("no route from {} to {}: {}", simulation.names.of(from),
                            simulation.names.of(to), explain_route(simulation, route)));
  }
  Json links = Json::array();
  for (std::size_t hop = 0; hop < route.exits.size(); ++hop) {
    const fabric::PortId exit = route.exits[hop];
    links.push_back({{"from", simulation.names.of(exit)},
                     {"to", simulation.names.of(simulation.fabric[exit].peer)},
                     {"rate", name(simulation.fabric[exit].rate())},
                     {"vl", route.lanes[hop]}});
  }
  return {{"links", links}};
}

Json route_on_level(Simulation& simulation, fabric::PortId from, fabric::PortId to, unsigned sl,
                    bool is_assumed) {
  Json result =
      describe_route(simulation, from, to, follow_route(simulation.fabric, from, to, 0, sl));
  result["sl"] = sl;
  result["sl_assumed"] = is_assumed;
  return result;
}

/// The SL comes from the path's record, as it does for a program. Without one it is taken to be 0.
std::shared_ptr<PathJob> ask_about_route(Simulation& simulation, SubnetManagers& managers,
                                         fabric::PortId from, fabric::PortId to,
                                         PathJob::Question question) {
  constexpr std::chrono::seconds patience{1};
  const auto record = std::make_shared<std::optional<inspect::PathAnswer>>();
  question.on_answer = [record](const std::vector<inspect::PathAnswer>& paths) {
    if (paths.empty()) return;
    if (!*record || partition_of((*record)->p_key) == partition_of(paths[0].p_key))
      *record = paths[0];
  };
  std::deque questions{question};
  // A QoS rule for a partition holds only for a query that names it, as programs' queries do. So
  // the first answer only chooses the partition.
  for (const PKey key : simulation.fabric[from].tables().p_keys.written()) {
    const auto theirs = simulation.fabric[to].tables().p_keys.written();
    const unsigned number = partition_of(key);
    const auto is_same = [&](PKey other) { return partition_of(other) == number; };
    if (question.asked.p_key || number == 0 || std::ranges::none_of(theirs, is_same)) continue;
    questions.emplace_back(question).asked.p_key = static_cast<PKey>(number | 0x8000U);
  }
  const auto result = [&simulation, &managers, from, to, record,
                       p_key = question.asked.p_key](const std::string& failure) {
    const std::optional<inspect::PathAnswer>& path = *record;
    if (!path && p_key) {
      throw Error(failure.empty()
                      ? "the SA has no such path in partition " + p_key_text(partition_of(*p_key))
                      : failure);
    }
    if (!path) return route_on_level(simulation, from, to, 0, true);
    Json route = route_on_level(simulation, from, to, path->sl, false);
    route.update({{"p_key", p_key_text(partition_of(path->p_key))},
                  {"mtu", mtu_bytes(path->mtu_code)},
                  {"gbps", rate_gbps(path->rate_code)},
                  {"warnings", rate_warnings(simulation, managers)}});
    return route;
  };
  return std::make_shared<PathJob>(simulation, std::move(questions), patience, result);
}

Json route_between(Simulation& simulation, SubnetManagers& managers, Numbered<PathJob>& jobs,
                   const Arguments& arguments) {
  if (arguments.has("job")) return PathJob::poll(jobs, arguments.integer("job"));
  const fabric::PortId from = simulation.names.end_port(arguments.text("from"));
  const fabric::PortId to = simulation.names.end_port(arguments.text("to"));
  if (arguments.has("sl") && arguments.has("p_key"))
    throw Error("route takes an SL or a P_Key, not both");
  if (arguments.has("sl"))
    return route_on_level(simulation, from, to,
                          static_cast<unsigned>(arguments.integer("sl", 0, 15)), false);
  // All paths of the built-in manager have SL 0.
  if (simulation.manager && simulation.manager->is_master() && !arguments.has("p_key"))
    return route_on_level(simulation, from, to, 0, false);

  // A caller that does not wait for the SA still gets the links, unless SL 0 is shut off.
  const bool has_lane = follow_route(simulation.fabric, from, to).outcome != Outcome::no_lane;
  const Json meanwhile = has_lane ? route_on_level(simulation, from, to, 0, true) : Json::object();
  PathJob::Question question{SmPorts(simulation.fabric).of(from),
                             {simulation.fabric[to].lid(), simulation.fabric[from].lid()}};
  if (arguments.has("p_key")) {
    question.asked.p_key = static_cast<PKey>(arguments.integer("p_key", 1, UINT16_MAX) | 0x8000U);
    if (question.sm_port == fabric::PortId::none)
      throw Error("no subnet manager runs to ask about a partition");
  }
  if (question.sm_port == fabric::PortId::none)
    return route_on_level(simulation, from, to, 0, true);
  return PathJob::poll(
      jobs,
      PathJob::add(jobs, ask_about_route(simulation, managers, from, to, std::move(question))),
      meanwhile);
}

std::string show_route(const Json& result) {
  if (result.contains("job")) return "The SA has not answered yet; see --timeout.\n";
  std::string text = show_plainly(result["links"]) + fmt::format("SL {}", result["sl"].dump());
  if (result["sl_assumed"] == true) text += ", assumed, since no SA has given a record of the path";
  if (!result.contains("p_key")) return text + '\n';
  text +=
      fmt::format(" in partition {}, with MTU {} at {} Gb/s\n", result["p_key"].get<std::string>(),
                  result["mtu"].dump(), result["gbps"].dump());
  for (const Json& warning : result["warnings"]) text += show_plainly({{"warning", warning}});
  return text;
}

Json route_between_lids(Simulation& simulation, const Arguments& arguments) {
  const fabric::PortId from = owner_of_lid(simulation, arguments, "from");
  const fabric::PortId to = owner_of_lid(simulation, arguments, "to");
  const auto path_bits = static_cast<unsigned>(arguments.integer("to"));
  return describe_route(simulation, from, to, follow_route(simulation.fabric, from, to, path_bits));
}

Json reachable(Simulation& simulation, SubnetManagers& managers, const Arguments& arguments) {
  const fabric::PortId from = simulation.names.end_port(arguments.text("from"));
  const fabric::PortId to = simulation.names.end_port(arguments.text("to"));
  const fabric::Route there = follow(simulation, arguments, from, to);
  const fabric::Route back = follow(simulation, arguments, to, from);
  std::string reason;
  if (there.outcome != Outcome::arrives || back.outcome != Outcome::arrives) {
    reason = explain_route(simulation, there.outcome != Outcome::arrives ? there : back);
  } else if (!fabric::share_partition(simulation.fabric[from], simulation.fabric[to])) {
    reason = "they share no partition in which one of them is a full member";
  } else if (!fabric::carry_a_partition(simulation.fabric, there, back)) {
    reason = "a switch on the way refuses every partition that they share";
  }
  Json partitions = Json::array();
  if (!reason.empty())
    return {{"reachable", false}, {"reason", reason}, {"partitions", partitions}};
  const std::map<unsigned, std::string> names = partition_names(managers);
  for (const unsigned number : carried_partitions(simulation.fabric, there, back)) {
    partitions.push_back({{"p_key", p_key_text(number)},
                          {"name", names.contains(number) ? Json(names.at(number)) : Json()}});
  }
  return {{"reachable", true}, {"reason", nullptr}, {"partitions", partitions}};
}

std::string show_reachable(const Json& result) {
  if (result["reachable"] == false) return "no: " + result["reason"].get<std::string>() + '\n';
  const Json& partitions = result["partitions"];
  constexpr unsigned default_partition = 0x7fff;
  if (partitions.empty() ||
      (partitions.size() == 1 && partitions[0]["p_key"] == p_key_text(default_partition)))
    return "yes\n";
  std::string text;
  for (const Json& partition : partitions) {
    text += (text.empty() ? "yes, in partition " : " and ") + partition["p_key"].get<std::string>();
    if (!partition["name"].is_null()) text += " (" + partition["name"].get<std::string>() + ")";
  }
  return text + '\n';
}

}  // namespace

void add_route_commands(Commands& commands) {
  const Parameter from{"from", Use::required, "A port"};
  const Parameter to{"to", Use::required, "Another"};
  const Parameter sl{"sl", Use::option, "The service level", "0"};
  commands.push_back(
      {"route",
       Effect::query,
       "Follow the forwarding tables from one port to another",
       "route host0 host7",
       {from,
        to,
        {"sl", Use::option, "The service level, in place of asking the SA"},
        {"p_key", Use::option, "The partition to ask the SA about; without it, the SA chooses"},
        {"timeout", Use::option, "Seconds to wait for the SA", "10"},
        {"job", Use::option, "Ask again while the SA has not answered; ctl does that itself"}},
       route_between,
       show_route,
       [](const Json& result) { return !result.contains("job"); }});
  commands.push_back({"lid-route",
                      Effect::query,
                      "Follow the forwarding tables from one LID to another",
                      "lid-route 1 14",
                      {{"from", Use::required, "A LID"}, {"to", Use::required, "Another"}},
                      route_between_lids});
  commands.push_back({"reachable",
                      Effect::query,
                      "Whether two ports have routes both ways, and a partition to talk in",
                      "reachable host0 host7 --timeout 10",
                      {from, to, {"timeout", Use::option, "Seconds to wait for that", "0"}, sl},
                      reachable,
                      show_reachable,
                      [](const Json& result) { return result["reachable"].get<bool>(); }});
}

}  // namespace ibtwin::control
