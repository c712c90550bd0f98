#include "sim/arguments/mad_names.hpp"

#include "sim/topology/nearest.hpp"

namespace ibtwin {
namespace {

template <class Value>
Value one_of(std::span<const wire::Named<Value>> table, const Arguments& arguments,
             std::string_view parameter) {
  Arguments::Choices choices;
  for (const auto& [value, name] : table) choices.emplace_back(name, raw(value));
  return static_cast<Value>(arguments.choice(parameter, choices, UINT8_MAX));
}

}  // namespace

wire::MgmtClass class_of(const Arguments& arguments) {
  return one_of(wire::class_names(), arguments, "class");
}

wire::Method method_of(const Arguments& arguments) {
  return one_of(wire::method_names(), arguments, "method");
}

wire::ClassAttribute attribute_of(const Arguments& arguments) {
  const Json& given = arguments.given().at("attribute");
  const std::string typed = given.is_string() ? given.get<std::string>() : to_text(given);
  if (const auto named = wire::find_attribute(typed)) return *named;
  if (typed.find_first_of("0123456789") == 0)
    return {.attribute =
                static_cast<wire::Attribute>(arguments.integer("attribute", 0, UINT16_MAX))};
  std::vector<std::string_view> names;
  for (const auto& each : wire::attribute_names()) names.push_back(each.name);
  arguments.refuse("attribute",
                   "a number up to 0xffff or a name such as " + topology::nearest(typed, names));
}

wire::Status status_of(const Arguments& arguments) {
  static const Arguments::Choices statuses{{"busy", 0x01},
                                           {"redirect", 0x02},
                                           {"bad-version", 0x04},
                                           {"unsupported-method", 0x08},
                                           {"unsupported-attribute", 0x0c},
                                           {"invalid-field", 0x1c}};
  return static_cast<wire::Status>(arguments.choice("status", statuses, INT16_MAX));
}

wire::MadFilter mad_filter_of(const Arguments& arguments) {
  wire::MadFilter filter;
  if (arguments.has("attribute")) {
    const wire::ClassAttribute named = attribute_of(arguments);
    filter = {.mgmt_class = named.mgmt_class, .attribute = named.attribute};
  }
  if (arguments.has("class")) filter.mgmt_class = class_of(arguments);
  if (arguments.has("method")) filter.method = method_of(arguments);
  return filter;
}

Json arguments_for(const wire::MadFilter& filter) {
  Json arguments = Json::object();
  if (filter.mgmt_class) arguments["class"] = name_of(*filter.mgmt_class);
  if (filter.attribute) arguments["attribute"] = fmt::format("{:#06x}", raw(*filter.attribute));
  if (filter.method) arguments["method"] = name_of(*filter.method);
  return arguments;
}

wire::Counter counter_of(const Arguments& arguments, std::string_view parameter) {
  const std::string typed = arguments.text(parameter);
  if (const auto counter = wire::find_counter(typed)) return *counter;
  std::vector<std::string_view> names;
  for (const wire::CounterNames& each : wire::counter_names())
    names.insert(names.end(), {each.canonical(), each.iba});
  arguments.refuse(parameter,
                   "a name such as symbol_error or SymbolErrorCounter (the nearest are " +
                       topology::nearest(typed, names) + ")");
}

}  // namespace ibtwin
