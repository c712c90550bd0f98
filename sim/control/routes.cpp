#include "sim/control/routes.hpp"

namespace ibtwin::control {
namespace {

using Outcome = fabric::Route::Outcome;

fabric::Route follow(Control& control, const Arguments& arguments, fabric::PortId from,
                     fabric::PortId to) {
  const auto sl = static_cast<unsigned>(arguments.integer("sl", 0, 15));
  return fabric::follow_route(control.fabric, from, to, 0, sl);
}

Json route_between(Control& control, const Arguments& arguments) {
  const auto [from, to] = named_ends(control, arguments);
  const fabric::Route route = follow(control, arguments, from, to);
  if (route.outcome != Outcome::arrives) {
    throw Error(fmt::format("no route from {} to {}: {}", control.names.of(from),
                            control.names.of(to), explain_route(control, route)));
  }
  Json links = Json::array();
  for (const fabric::PortId exit : route.exits) {
    links.push_back({{"from", control.names.of(exit)},
                     {"to", control.names.of(control.fabric[exit].peer)},
                     {"rate", name(control.fabric[exit].rate())}});
  }
  return {{"links", links}};
}

Json reachable(Control& control, const Arguments& arguments) {
  const auto [from, to] = named_ends(control, arguments);
  const fabric::Route there = follow(control, arguments, from, to);
  const fabric::Route back = follow(control, arguments, to, from);
  std::string reason;
  if (there.outcome != Outcome::arrives || back.outcome != Outcome::arrives) {
    reason = explain_route(control, there.outcome != Outcome::arrives ? there : back);
  } else if (!fabric::share_partition(control.fabric[from], control.fabric[to])) {
    reason = "they share no partition in which one of them is a full member";
  } else if (!fabric::carry_a_partition(control.fabric, there, back)) {
    reason = "a switch on the way refuses every partition that they share";
  }
  return {{"reachable", reason.empty()}, {"reason", reason.empty() ? Json() : Json(reason)}};
}

}  // namespace

std::pair<fabric::PortId, fabric::PortId> named_ends(Control& control, const Arguments& arguments) {
  return {control.fabric.end_port(control.names.port(arguments.text("from"))),
          control.fabric.end_port(control.names.port(arguments.text("to")))};
}

std::string explain_route(Control& control, const fabric::Route& route) {
  const std::string port = control.names.of(route.last);
  switch (route.outcome) {
    case Outcome::no_lid: return port + " has no LID";
    case Outcome::inactive:
      return control.fabric[route.last].state() == wire::PortState::init
                 ? port + " is in Init; no subnet manager has activated it"
                 : port + " is not active";
    case Outcome::no_entry:
      return control.names.of(control.fabric[route.last].node) + " has no forwarding entry for it";
    case Outcome::loops: return "it runs in a loop through " + port;
    case Outcome::misdelivered: return "it ends at " + port;
    case Outcome::no_lane: return port + " maps its SL to VL15";
    case Outcome::arrives: break;
  }
  return "it arrives";
}

void add_route_commands(Commands& commands) {
  const Parameter from{"from", Use::required, "A port"};
  const Parameter to{"to", Use::required, "Another"};
  const Parameter sl{"sl", Use::option, "The service level", "0"};
  commands.push_back({"route",
                      Effect::query,
                      "Follow the forwarding tables from one port to another",
                      {from, to, sl},
                      route_between});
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
