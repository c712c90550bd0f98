// Faults that MADs and data meet. The fabric carries them out: see fabric/faults.hpp.
#include <fmt/format.h>

#include <algorithm>

#include "sim/arguments/mad_names.hpp"
#include "sim/faults/active_faults.hpp"

namespace ibtwin::faults {
namespace {

using fabric::MadFault;
using MadAction = MadFault::Action;

/// By action.
constexpr std::array<std::string_view, 6> mad_commands{"drop",    "delay",   "duplicate",
                                                       "reorder", "silence", "respond"};

/// In the order of fabric::Traffic.
const Arguments::Choices kinds_of_traffic{{"mads", 0}, {"data", 1}, {"all", 2}};

Fault load_on_mads(MadAction action, const Arguments& arguments, const Names& names) {
  if (arguments.has("link") && arguments.has("node"))
    throw Error(fmt::format("{} takes a link or a node, not both", arguments.command()));
  MadFault rule{.action = action,
                .filter = mad_filter_of(arguments),
                .probability = arguments.real("probability", 0, 1)};
  if (arguments.has("link")) rule.link = names.port(arguments.text("link"));
  if (arguments.has("node")) rule.node = names.node(arguments.text("node"));
  if (arguments.has("count")) rule.max_hits = arguments.integer("count", 1);
  if (arguments.has("packets")) {
    rule.meets = static_cast<fabric::Traffic>(arguments.choice("packets", kinds_of_traffic));
  }
  if (rule.meets != fabric::Traffic::mads && rule.filter != wire::MadFilter{}) {
    throw Error(
        fmt::format("{}: only MADs have a class, an attribute or a method", arguments.command()));
  }
  if (arguments.takes("seconds")) rule.delay = arguments.duration("seconds");
  if (action == MadAction::respond) rule.status = status_of(arguments);
  return OnMads{.rule = rule};
}

Fault load_omit(const Arguments& arguments, const Names& names) {
  const NodeId node = names.node(arguments.text("node"));
  const wire::MadFilter filter = mad_filter_of(arguments);
  if (!filter.mgmt_class) throw Error("omit needs a class, or an attribute by name");
  return Omit{.node = node, .omission = {*filter.mgmt_class, filter.attribute}};
}

Kind mad_fault_kind(MadAction action, std::string_view help, std::string_view example,
                    std::vector<Parameter> parameters) {
  if (action < MadAction::silence) {
    parameters.push_back({"link", Use::option, "Only what crosses this port's cable, either way"});
    parameters.push_back({"node", Use::option, "Only what comes into this node"});
    parameters.push_back(
        {"packets", Use::option, "mads, data (that of verbs programs) or all", "mads"});
  }
  parameters.insert(parameters.end(), {class_option,
                                       attribute_option,
                                       method_option,
                                       {"probability", Use::option, "The chance for each MAD", "1"},
                                       {"count", Use::option, "Stop after this many"}});
  return {mad_commands[raw(action)], help, example, parameters,
          std::bind_front(load_on_mads, action)};
}

}  // namespace

Saved OnMads::save(const Names& names) const {
  Json arguments = arguments_for(rule.filter);
  if (rule.link != PortId::none) arguments["link"] = names.id_of(rule.link);
  if (rule.node) arguments["node"] = names.id_of(*rule.node);
  if (rule.meets != fabric::Traffic::mads)
    arguments["packets"] = kinds_of_traffic.at(raw(rule.meets)).first;
  if (rule.probability != 1) arguments["probability"] = rule.probability;
  if (rule.max_hits != UINT64_MAX) arguments["count"] = rule.max_hits;
  if (rule.action > MadAction::drop && rule.action < MadAction::silence)
    arguments["seconds"] = seconds_of(rule.delay);
  if (rule.action == MadAction::respond) arguments["status"] = raw(rule.status);
  return {mad_commands[raw(rule.action)], arguments};
}

void OnMads::apply(Context& context) const {
  if (rule.link != PortId::none) context.names.check_cabled(rule.link);
  resume(context, {});
}

/// If its port has lost the cable, it waits there for the next.
void OnMads::resume(Context& context, const Json& /*state*/) const {
  context.fabric.faults().add(context.id, rule, context.seed);
}

void OnMads::undo(Context& context) { context.fabric.faults().remove(context.id); }

void OnMads::suspend(Context& context, Json& /*state*/) {
  if (rule.max_hits != UINT64_MAX) rule.max_hits -= *context.fabric.faults().hits(context.id);
}

Saved Omit::save(const Names& names) const {
  Json arguments = arguments_for({omission.mgmt_class, omission.attribute});
  arguments["node"] = names.id_of(node);
  return {"omit", arguments};
}

void Omit::apply(Context& context) const { context.fabric[node].omissions.push_back(omission); }

void Omit::undo(Context& context) const {
  auto& omissions = context.fabric[node].omissions;
  omissions.erase(std::ranges::find(omissions, omission));
}

Kinds mad_faults() {
  return {mad_fault_kind(MadAction::drop, "Lose MADs or data",
                         "drop --link host1 --class sa --probability 0.3", {}),
          mad_fault_kind(MadAction::delay, "Hold MADs or data back", "delay 200ms --node leaf0",
                         {{"seconds", Use::required, "For how long"}}),
          mad_fault_kind(MadAction::duplicate, "Deliver MADs or data twice",
                         "duplicate --packets data --count 10",
                         {{"seconds", Use::option, "How much later the copy comes", "0"}}),
          mad_fault_kind(MadAction::reorder, "Let a packet be overtaken by the next",
                         "reorder --class sa",
                         {{"seconds", Use::option, "How long it waits for one", "0.1"}}),
          mad_fault_kind(MadAction::silence, "Make a node deaf while its links stay up",
                         "silence leaf0", {{"node", Use::required, "A switch still forwards"}}),
          mad_fault_kind(MadAction::respond, "Answer requests with a status, in place of the agent",
                         "respond busy --class sa --count 3",
                         {{"status", Use::required,
                           "busy, unsupported-attribute, invalid-field and so on, or a number"},
                          {"node", Use::option, "Only requests to this node"}}),
          {"omit",
           "Make a node's firmware lack a class or an attribute",
           "omit host1 --attribute PortCountersExtended",
           {{"node", Use::required, "It answers \"unsupported\""}, class_option, attribute_option},
           load_omit}};
}

}  // namespace ibtwin::faults
