#include "sim/control/fault_list.hpp"
#include "sim/control/mad_names.hpp"

namespace ibtwin::control {
namespace {

using fabric::MadFault;
using MadAction = MadFault::Action;

void select_mads(MadFault& fault, const Arguments& arguments) {
  if (arguments.has("attribute")) {
    const wire::ClassAttribute named = attribute_of(arguments);
    fault.attribute = named.attribute;
    fault.mgmt_class = named.mgmt_class;
  }
  if (arguments.has("class")) fault.mgmt_class = class_of(arguments);
  if (arguments.has("method")) fault.method = method_of(arguments);
  if (arguments.has("probability")) fault.probability = arguments.real("probability", 0, 1);
  if (arguments.has("count")) fault.max_hits = arguments.integer("count", 1);
}

Json add_mad_fault(MadAction action, Control& control, const Arguments& arguments) {
  MadFault fault{.action = action};
  if (arguments.has("link") && arguments.has("node"))
    throw Error(fmt::format("{} takes a link or a node, not both", arguments.command().name));
  if (arguments.has("link")) fault.link = control.names.cabled_port(arguments.text("link"));
  if (arguments.has("node")) fault.node = control.names.node(arguments.text("node"));
  select_mads(fault, arguments);
  if (arguments.command().takes("seconds")) fault.delay = arguments.duration("seconds");
  if (action == MadAction::respond) {
    static const Arguments::Choices statuses{{"busy", 0x01},
                                             {"redirect", 0x02},
                                             {"bad-version", 0x04},
                                             {"unsupported-method", 0x08},
                                             {"unsupported-attribute", 0x0c},
                                             {"invalid-field", 0x1c}};
    fault.status = static_cast<wire::Status>(arguments.choice("status", statuses, INT16_MAX));
  }
  FaultList& faults = control.part<FaultList>();
  const unsigned id = faults.next_id();
  control.fabric.faults().add(id, fault);
  return faults.add(arguments, [&control, id] { control.fabric.faults().remove(id); });
}

Json omit(Control& control, const Arguments& arguments) {
  const NodeId node = control.names.node(arguments.text("node"));
  MadFault selection;
  select_mads(selection, arguments);
  if (!selection.mgmt_class) throw Error("omit needs a class, or an attribute by name");
  const fabric::Omission omission{*selection.mgmt_class, selection.attribute};
  control.fabric[node].omissions.push_back(omission);
  return control.part<FaultList>().add(arguments, [&control, node, omission] {
    auto& omissions = control.fabric[node].omissions;
    omissions.erase(std::ranges::find(omissions, omission));
  });
}

}  // namespace

void add_mad_fault_commands(Commands& commands) {
  const Parameter mgmt_class{
      "class", Use::option,
      "Only this class: subnet (with directed), directed, sa, performance or a number"};
  const Parameter attribute{"attribute", Use::option,
                            "Only this attribute: a name such as PortInfo, or a number"};
  const auto add = [&](std::string_view name, MadAction action, std::string_view help,
                       std::vector<Parameter> parameters) {
    if (action < MadAction::silence) {
      parameters.push_back(
          {"link", Use::option, "Only MADs that cross this port's cable, either way"});
      parameters.push_back({"node", Use::option, "Only MADs that come into this node"});
    }
    parameters.insert(parameters.end(),
                      {mgmt_class,
                       attribute,
                       {"method", Use::option, "Only this method: a name such as Set, or a number"},
                       {"probability", Use::option, "The chance for each MAD", "1"},
                       {"count", Use::option, "Stop after this many"}});
    commands.push_back({name, Effect::change, help, std::move(parameters),
                        std::bind_front(add_mad_fault, action)});
  };
  add("drop", MadAction::drop, "Lose MADs", {});
  add("delay", MadAction::delay, "Hold MADs back", {{"seconds", Use::required, "For how long"}});
  add("duplicate", MadAction::duplicate, "Deliver MADs twice",
      {{"seconds", Use::option, "How much later the copy comes", "0"}});
  add("reorder", MadAction::reorder, "Let a MAD be overtaken by the next",
      {{"seconds", Use::option, "How long it waits for one", "0.1"}});
  add("silence", MadAction::silence, "Make a node deaf while its links stay up",
      {{"node", Use::required, "A switch still forwards"}});
  add("respond", MadAction::respond, "Answer requests with a status, in place of the agent",
      {{"status", Use::required,
        "busy, unsupported-attribute, invalid-field and so on, or a number"},
       {"node", Use::option, "Only requests to this node"}});
  commands.push_back(
      {"omit",
       Effect::change,
       "Make a node's firmware lack a class or an attribute",
       {{"node", Use::required, "It answers \"unsupported\""}, mgmt_class, attribute},
       omit});
}

}  // namespace ibtwin::control
