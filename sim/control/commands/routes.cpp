#include "sim/control/command.hpp"
#include "sim/fabric/route.hpp"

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
  for (const fabric::PortId exit : route.exits) {
    links.push_back({{"from", simulation.names.of(exit)},
                     {"to", simulation.names.of(simulation.fabric[exit].peer)},
                     {"rate", name(simulation.fabric[exit].rate())}});
  }
  return {{"links", links}};
}

Json route_between(Simulation& simulation, const Arguments& arguments) {
  const fabric::PortId from = simulation.names.end_port(arguments.text("from"));
  const fabric::PortId to = simulation.names.end_port(arguments.text("to"));
  return describe_route(simulation, from, to, follow(simulation, arguments, from, to));
}

Json route_between_lids(Simulation& simulation, const Arguments& arguments) {
  const fabric::PortId from = owner_of_lid(simulation, arguments, "from");
  const fabric::PortId to = owner_of_lid(simulation, arguments, "to");
  const auto path_bits = static_cast<unsigned>(arguments.integer("to"));
  return describe_route(simulation, from, to, follow_route(simulation.fabric, from, to, path_bits));
}

Json reachable(Simulation& simulation, const Arguments& arguments) {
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
  return {{"reachable", reason.empty()}, {"reason", reason.empty() ? Json() : Json(reason)}};
}

}  // namespace

void add_route_commands(Commands& commands) {
  const Parameter from{"from", Use::required, "A port"};
  const Parameter to{"to", Use::required, "Another"};
  const Parameter sl{"sl", Use::option, "The service level", "0"};
  commands.push_back({"route",
                      Effect::query,
                      "Follow the forwarding tables from one port to another",
                      {from, to, sl},
                      route_between});
  commands.push_back({"lid-route",
                      Effect::query,
                      "Follow the forwarding tables from one LID to another",
                      {{"from", Use::required, "A LID"}, {"to", Use::required, "Another"}},
                      route_between_lids});
  commands.push_back({"reachable",
                      Effect::query,
                      "Whether two ports have routes both ways, and a partition to talk in",
                      {from, to, {"timeout", Use::option, "Seconds to wait for that", "0"}, sl},
                      reachable,
                      [](const Json& result) {
                        return result["reachable"]
                                   ? "yes\n"
                                   : "no: " + result["reason"].get<std::string>() + '\n';
                      },
                      [](const Json& result) { return result["reachable"].get<bool>(); }});
}

}  // namespace ibtwin::control
