// Faults that change a node's firmware. firmware::Overrides carries them out.
#include "sim/arguments/mad_names.hpp"
#include "sim/faults/active_faults.hpp"
#include "sim/faults/fields.hpp"

namespace ibtwin::faults {
namespace {

/// Has all but the action.
firmware::Rule rule_of(const Arguments& arguments, const Names& names) {
  firmware::Rule rule{.filter = mad_filter_of(arguments)};
  if (arguments.has("node")) rule.node = names.node(arguments.text("node"));
  if (arguments.has("count")) rule.max_hits = arguments.integer("count", 1);
  return rule;
}

Fault load_hold(const Arguments& arguments, const Names& names) {
  firmware::Rule rule = rule_of(arguments, names);
  if (arguments.has("sender")) rule.action = firmware::Hold{names.node(arguments.text("sender"))};
  return OnFirmware{.rule = rule};
}

Fault load_slow_firmware(const Arguments& arguments, const Names& names) {
  constexpr std::size_t longest_queue = 4096;
  firmware::Rule rule = rule_of(arguments, names);
  rule.action = firmware::Service{.time = arguments.duration("seconds"),
                                  .queue_size = arguments.integer("queue", 0, longest_queue)};
  return OnFirmware{.rule = rule};
}

Fault load_take_over(const Arguments& arguments, const Names& names) {
  firmware::Rule rule = rule_of(arguments, names);
  if (raw(rule.filter.method.value_or(wire::Method::get)) >= 0x80)
    arguments.refuse("method", "that of a request");
  rule.action = firmware::TakeOver{};
  return OnFirmware{.rule = rule};
}

Fault load_patch(const Arguments& arguments, const Names& names) {
  firmware::Rule rule = rule_of(arguments, names);
  if (!rule.filter.mgmt_class)
    throw Error("patch needs a class, since that attribute does not belong to just one");
  const fabric::Node& node = names.fabric()[*rule.node];
  const wire::Mad example =
      wire::make_request(*rule.filter.mgmt_class, wire::Method::get, *rule.filter.attribute);
  firmware::Patch patch{.value = field_value_of(arguments, example, node)};
  if (arguments.has("port"))
    patch.port = port_number(arguments.integer("port", node.first_number(), node.port_count));
  if (arguments.has("modifier")) patch.modifier = arguments.integer("modifier", 0, UINT32_MAX);
  rule.action = patch;
  return OnFirmware{.rule = rule};
}

Saved save_action(const firmware::Hold& hold, const Names& names) {
  return {"hold", hold.sender ? Json{{"sender", names.id_of(*hold.sender)}} : Json::object()};
}

Saved save_action(const firmware::Service& service, const Names& /*names*/) {
  return {"slow-firmware", {{"seconds", seconds_of(service.time)}, {"queue", service.queue_size}}};
}

Saved save_action(const firmware::TakeOver& /*take_over*/, const Names& /*names*/) {
  return {"take-over", Json::object()};
}

Saved save_action(const firmware::Patch& patch, const Names& /*names*/) {
  Json arguments = field_arguments(patch.value);
  if (patch.port) arguments["port"] = raw(*patch.port);
  if (patch.modifier) arguments["modifier"] = *patch.modifier;
  return {"patch", arguments};
}

}  // namespace

std::optional<std::uint32_t> OnFirmware::place() const {
  if (!std::holds_alternative<firmware::Service>(rule.action)) return std::nullopt;
  return raw(*rule.node);
}

Saved OnFirmware::save(const Names& names) const {
  Saved saved = std::visit([&](const auto& each) { return save_action(each, names); }, rule.action);
  saved.arguments.update(arguments_for(rule.filter));
  if (rule.node) saved.arguments["node"] = names.id_of(*rule.node);
  if (rule.max_hits != UINT64_MAX) saved.arguments["count"] = rule.max_hits;
  return saved;
}

void OnFirmware::apply(Context& context) const { context.faults.overrides.add(context.id, rule); }

void OnFirmware::undo(Context& context) { context.faults.overrides.remove(context.id); }

void OnFirmware::suspend(Context& context, Json& /*state*/) {
  if (rule.max_hits != UINT64_MAX) rule.max_hits -= *context.faults.overrides.hits(context.id);
}

Kinds firmware_faults() {
  const Parameter node{"node", Use::required, "A node's name, id, description or GUID"};
  const Parameter count{"count", Use::option, "Stop after this many"};
  return {{"patch",
           "Change a field in a node's answers",
           "patch leaf0 SwitchInfo LinearFDBCap 1024",
           {node,
            {"attribute", Use::required, "A name such as PortInfo, or a number with --class"},
            field_parameter,
            value_parameter,
            {"class", Use::option, "The attribute's class, where its name does not tell"},
            {"port", Use::option, "Only answers about the port with this number"},
            {"modifier", Use::option, "Only answers with this attribute modifier"},
            count},
           load_patch},
          {"slow-firmware",
           "Give a node's firmware a service time and a queue",
           "slow-firmware leaf0 2ms --queue 4",
           {node,
            {"seconds", Use::required, "For each request, one after the other"},
            {"queue", Use::option, "How many SMPs can wait, and how many other MADs", "8"},
            class_option,
            attribute_option,
            method_option},
           load_slow_firmware},
          {"take-over",
           "Keep requests from a node's firmware, to answer them yourself",
           "take-over host1 --class performance",
           {node, class_option, attribute_option, method_option, count},
           load_take_over},
          {"hold",
           "Keep MADs as they arrive, to release them one at a time",
           "hold --node leaf0 --attribute NodeInfo",
           {{"node", Use::option, "Only MADs for this node"},
            {"sender", Use::option, "Only MADs from this node"},
            class_option,
            attribute_option,
            method_option,
            count},
           load_hold}};
}

}  // namespace ibtwin::faults
