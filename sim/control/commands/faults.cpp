// Making, listing and undoing faults. The faults themselves are in sim/faults.
#include "sim/arguments/words.hpp"
#include "sim/control/describe.hpp"

namespace ibtwin::control {
namespace {

Json make_fault(Simulation& simulation, const Arguments& arguments) {
  const faults::Kind& kind = faults::kind_of(arguments.command());
  return {{"fault", simulation.faults.add(kind.load(arguments, simulation.names),
                                          {kind.command, arguments.given()})}};
}

Json undo_faults(Simulation& simulation, const Arguments& arguments) {
  faults::ActiveFaults& faults = simulation.faults;
  if (arguments.given()["fault"] == "all") {
    faults.undo_all();
    return {};
  }
  if (faults.last_id() == 0) throw Error("undo: no fault has been made");
  faults.undo(static_cast<unsigned>(arguments.integer("fault", 1, faults.last_id())));
  return {};
}

Json plug(Simulation& simulation, const Arguments& arguments) {
  const fabric::PortId cable = simulation.names.cable(arguments.text("port"));
  simulation.faults.undo_like(faults::Unplug{.cable = cable});
  simulation.faults.undo_like(faults::Flap{.cable = cable});
  return {};
}

Json repair(Simulation& simulation, const Arguments& arguments) {
  const fabric::PortId cable = simulation.names.cable(arguments.text("port"));
  simulation.faults.undo_like(faults::Degrade{.cable = cable});
  simulation.cabling.clear_limit(cable);
  return {};
}

Json power_on(Simulation& simulation, const Arguments& arguments) {
  const auto named = faults::PowerOff::named(arguments.text("node"), simulation.names);
  simulation.faults.undo_like(named);
  for (const NodeId node : named.nodes)
    simulation.faults.undo_like(faults::PowerOff{.nodes = {node}});
  return {};
}

Json insert_adapter(Simulation& simulation, const Arguments& arguments) {
  const NodeId node = simulation.names.node(arguments.text("node"));
  simulation.faults.undo_like(
      faults::PowerOff{.nodes = {node}, .scope = faults::PowerOff::Scope::adapter});
  return {};
}

}  // namespace

Json list_faults(const Simulation& simulation) {
  Json list = Json::array();
  for (const auto& [id, entry] : simulation.faults.all()) {
    auto hits = simulation.fabric.faults().hits(id);
    if (!hits) hits = simulation.faults.overrides.hits(id);
    const auto& [command, given] = entry.origin;
    list.push_back({{"fault", id},
                    {"hits", hits ? Json(*hits) : Json()},
                    {"made_by", as_words({command, faults::kind_of(command).parameters}, given)}});
  }
  return list;
}

void add_fault_commands(Commands& commands) {
  for (const faults::Kind& kind : faults::all_kinds())
    commands.push_back(
        {kind.command, Effect::change, kind.help, kind.example, kind.parameters, make_fault});
}

void add_undo_commands(Commands& commands) {
  const auto add = [&](std::string_view name, std::string_view help, std::string_view example,
                       std::string_view parameter, std::string_view its_help, const Handler& run) {
    commands.push_back(
        {name, Effect::change, help, example, {{parameter, Use::required, its_help}}, run});
  };
  add("undo", "End a fault", "undo all", "fault", "Its number, or all", undo_faults);
  add("plug", "Put a cable back, or stop its flapping", "plug leaf0:7", "port",
      "Either end of the cable", plug);
  add("repair", "Give a degraded link its full rate back", "repair leaf0:7", "port",
      "Either end of the cable", repair);
  add("power-on", "Switch a node on again; it has forgotten all that an SM set", "power-on spine0",
      "node", "A node, or a host for all its adapters", power_on);
  add("insert-adapter", "Put an adapter back into its host", "insert-adapter host1", "node",
      "A node's name, id, description or GUID", insert_adapter);
  commands.push_back({"faults",
                      Effect::query,
                      "List the faults in force, and how many MADs each has hit",
                      "faults",
                      {},
                      list_faults});
}

}  // namespace ibtwin::control
