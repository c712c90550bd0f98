#include "sim/faults/fields.hpp"

#include <algorithm>
#include <charconv>

#include "sim/firmware/counter_groups.hpp"
#include "sim/topology/nearest.hpp"
#include "sim/wire/names.hpp"

namespace ibtwin::faults {
namespace {

void add_field(std::vector<KnownField>& fields, std::string_view name, wire::Bits place) {
  if (std::ranges::count(fields, name, &KnownField::name) == 0)
    fields.push_back({std::string(name), {.bit = place.bit, .width = place.width}});
}

void add_counters(std::vector<KnownField>& fields, const firmware::CounterGroup& group) {
  constexpr std::array selector_names{"PortSelect", "CounterSelect", "CounterSelect2"};
  for (std::size_t index = 0; index < group.selectors.size(); ++index)
    add_field(fields, selector_names.at(index), group.selectors[index]);
  for (const firmware::CounterView& view : group.views)
    add_field(fields, wire::names_of(view.counter).iba, view.place);
}

/// From BIT:WIDTH.
std::optional<wire::DataField> field_by_numbers(std::string_view text) {
  const auto read = [](std::string_view digits, std::uint16_t& number) {
    const char* last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, number);
    return error == std::errc{} && end == last;
  };
  const std::size_t colon = text.find(':');
  std::uint16_t bit = 0;
  std::uint16_t width = 0;
  if (colon == text.npos || !read(text.substr(0, colon), bit) ||
      !read(text.substr(colon + 1), width))
    return std::nullopt;
  return wire::DataField{.bit = bit, .width = width};
}

wire::DataField field_by_name(const Arguments& arguments, const wire::Mad& mad,
                              const fabric::Node& node) {
  const std::string typed = arguments.text("field");
  const auto counter = wire::find_counter(typed);
  const std::vector<KnownField> fields = known_fields(mad, node);
  std::vector<std::string_view> names;
  for (const auto& [name, place] : fields) {
    if (wire::comparable(name) == wire::comparable(typed)) return place;
    if (counter && name == wire::names_of(*counter).iba) return place;
    names.push_back(name);
  }
  const std::string attribute =
      name_of(mad.get(wire::mad::mgmt_class), mad.get(wire::mad::attribute));
  arguments.refuse("field",
                   names.empty()
                       ? fmt::format("BIT:WIDTH, as no field of {} has a name here", attribute)
                       : fmt::format("BIT:WIDTH or a field of {} such as {}", attribute,
                                     topology::nearest(typed, names)));
}

}  // namespace

std::vector<KnownField> known_fields(const wire::Mad& mad, const fabric::Node& node) {
  const wire::MgmtClass kind = mad.get(wire::mad::mgmt_class);
  const wire::Attribute attribute = mad.get(wire::mad::attribute);
  std::vector<KnownField> fields;
  for (const auto& [name, place] : wire::field_names(kind, attribute))
    add_field(fields, name, place);
  if (kind != wire::MgmtClass::performance) return fields;
  // One attribute has two forms, and which is in use depends on each link.
  for (const wire::FecMode fec : {wire::FecMode::none, wire::FecMode::reed_solomon}) {
    if (const auto* group = firmware::find_counter_group(attribute, node, fec))
      add_counters(fields, *group);
  }
  return fields;
}

firmware::FieldValue field_value_of(const Arguments& arguments, const wire::Mad& mad,
                                    const fabric::Node& node) {
  const auto numbered = field_by_numbers(arguments.text("field"));
  const wire::DataField field = numbered ? *numbered : field_by_name(arguments, mad, node);
  const auto data = wire::attribute_data(mad);
  if (field.width == 0 || !field.fits(data))
    arguments.refuse("field",
                     fmt::format("one or more of the attribute's {} bits", data.size() * 8));
  if (!field.is_text()) {
    const std::uint64_t max = wire::Bits{.width = field.width}.max();
    return {.field = field, .number = arguments.integer("value", 0, max)};
  }
  if (field.bit % 8 != 0 || field.width % 8 != 0)
    arguments.refuse("field", "up to 64 bits for a number, or whole bytes for a text");
  const std::string text = arguments.text("value");
  if (text.size() > field.width / 8)
    arguments.refuse("value", fmt::format("a text of up to {} bytes", field.width / 8));
  return {.field = field, .text = text};
}

Json field_arguments(const firmware::FieldValue& value) {
  return {{"field", fmt::format("{}:{}", value.field.bit, value.field.width)},
          {"value", value.field.is_text() ? value.text : fmt::format("{:#x}", value.number)}};
}

}  // namespace ibtwin::faults
