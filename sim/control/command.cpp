#include "sim/control/command.hpp"

#include <charconv>

#include "sim/control/words.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/nearest.hpp"

namespace ibtwin::control {
namespace {

std::string bare(std::string_view name) {
  std::string letters = topology::lower_case(name);
  std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-'; });
  return letters;
}

template <class Number, class... Base>
std::optional<Number> whole_text_as(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

std::optional<std::uint64_t> integer_in(const Json& value) {
  if (value.is_number_integer() && value >= 0) return value.get<std::uint64_t>();
  if (!value.is_string()) return std::nullopt;
  const std::string_view text = value.get_ref<const std::string&>();
  return text.starts_with("0x") ? whole_text_as<std::uint64_t>(text.substr(2), 16)
                                : whole_text_as<std::uint64_t>(text);
}

}  // namespace

bool Command::takes(std::string_view parameter) const {
  return std::ranges::count(parameters, parameter, &Parameter::name) > 0;
}

Arguments::Arguments(const Command& command, const Json& given, std::filesystem::path directory)
    : command_(command), directory_(std::move(directory)) {
  for (const auto& [name, item] : given.items()) {
    if (!command.takes(name))
      throw Error(
          fmt::format(R"({} takes no "{}"; usage: {})", command.name, name, usage(command)));
    if (!item.is_null()) given_[name] = item;
  }
  for (const Parameter& parameter : command.parameters) {
    if (parameter.use != Use::required || has(parameter.name)) continue;
    throw Error(
        fmt::format("{} needs its {}; usage: {}", command.name, parameter.name, usage(command)));
  }
}

Json Arguments::value(std::string_view name) const {
  if (has(name)) return given_[name];
  const auto parameter = std::ranges::find(command_.parameters, name, &Parameter::name);
  return parameter == command_.parameters.end() ? "" : parameter->fallback;
}

void Arguments::refuse(std::string_view name, std::string_view wanted) const {
  const Json found = value(name);
  const std::string shown =
      topology::excerpt(found.is_string() ? found.get<std::string>() : to_text(found));
  throw Error(fmt::format("{}: {} must be {}, not {}", command_.name, name, wanted, shown));
}

std::string Arguments::text(std::string_view name) const {
  const Json found = value(name);
  if (!found.is_string() || found.get_ref<const std::string&>().find('\0') != std::string::npos)
    refuse(name, "a text");
  return found;
}

std::filesystem::path Arguments::path(std::string_view name) const {
  if (text(name).empty()) refuse(name, "a path");
  return absolute(directory_ / text(name));
}

std::vector<std::string> Arguments::list(std::string_view name) const {
  if (!has(name)) return {};
  const Json found = value(name);
  if (!found.is_array() || !std::all_of(found.begin(), found.end(), std::mem_fn(&Json::is_string)))
    refuse(name, "a list of texts");
  return found;
}

bool Arguments::flag(std::string_view name) const {
  if (has(name) && !value(name).is_boolean()) refuse(name, "true or false");
  return has(name) && value(name).get<bool>();
}

std::uint64_t Arguments::integer(std::string_view name, std::uint64_t min,
                                 std::uint64_t max) const {
  const auto number = integer_in(value(name));
  if (!number || *number < min || *number > max) {
    refuse(name, max == UINT64_MAX ? fmt::format("a whole number from {}", min)
                                   : fmt::format("a whole number from {} to {}", min, max));
  }
  return *number;
}

double Arguments::real(std::string_view name, double min, double max) const {
  const Json found = value(name);
  std::optional<double> number;
  if (found.is_number()) number = found.get<double>();
  if (found.is_string()) number = whole_text_as<double>(found.get<std::string>());
  if (!number || !(*number >= min && *number <= max))
    refuse(name, fmt::format("a number from {} to {}", min, max));
  return *number;
}

fabric::Time Arguments::duration(std::string_view name, double min) const {
  constexpr double a_month = 31 * 86'400;
  return std::chrono::round<fabric::Time>(std::chrono::duration<double>(real(name, min, a_month)));
}

std::uint64_t Arguments::choice(std::string_view name, const Choices& choices,
                                std::uint64_t max) const {
  const Json found = value(name);
  const std::string typed = bare(found.is_string() ? found.get<std::string>() : to_text(found));
  std::string names;
  for (const auto& [spelling, number] : choices) {
    if (bare(spelling) == typed) return number;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", spelling);
  }
  if (const auto number = integer_in(found); max > 0 && number && *number <= max) return *number;
  refuse(name, max > 0 ? fmt::format("a number up to {:#x} or one of {}", max, names)
                       : "one of " + names);
}

const Command& find_command(std::string name) {
  std::ranges::replace(name, '_', '-');
  std::vector<std::string_view> names;
  for (const Command& command : all_commands()) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  throw Error(fmt::format("no command {}; the nearest are {}, and `help` lists all",
                          topology::excerpt(name), topology::nearest(name, names)));
}

Json run_command(Control& control, const Arguments& arguments) {
  Json result = arguments.command().run(control, arguments);
  if (arguments.command().effect == Effect::change) {
    control.note(as_words(arguments.command(), arguments.given()));
    // So that the next command finds the built-in manager done with this change.
    constexpr std::size_t events_for_a_change = 1'000'000;
    control.fabric.run_until(control.fabric.clock().now(), events_for_a_change);
  }
  return result;
}

Json run_command(Control& control, const std::string& name, const Json& arguments) {
  return run_command(control, Arguments(find_command(name), arguments));
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ibtwin::control
