#include "sim/arguments/arguments.hpp"

#include <algorithm>

#include "sim/arguments/units.hpp"
#include "sim/arguments/words.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/wire/errno_names.hpp"
#include "sim/wire/names.hpp"

namespace ibtwin {
namespace {

std::optional<std::uint64_t> integer_of(const Json& value) {
  if (value.is_number_unsigned() || (value.is_number_integer() && value >= 0))
    return value.get<std::uint64_t>();
  return value.is_string() ? integer_in(value.get_ref<const std::string&>()) : std::nullopt;
}

std::optional<double> real_of(const Json& value, std::optional<double> (*read)(std::string_view)) {
  if (value.is_number()) return value.get<double>();
  return value.is_string() ? read(value.get_ref<const std::string&>()) : std::nullopt;
}

}  // namespace

bool Arguments::takes(std::string_view name) const {
  return std::ranges::count(command_.parameters, name, &Parameter::name) > 0;
}

Arguments::Arguments(const Signature& command, const Json& given, std::filesystem::path directory)
    : command_(command), directory_(std::move(directory)) {
  for (const auto& [name, item] : given.items()) {
    if (!takes(name))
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

namespace {

/// In UTF-8, U+10FE80 to U+10FEFF are these two bytes, 0xba or 0xbb, and the low six bits.
constexpr std::string_view escape_start = "\xf4\x8f";

std::string unescape_bytes(std::string text) {
  for (std::size_t at = 0; (at = text.find(escape_start, at)) != std::string::npos; ++at) {
    if (at + 3 >= text.size() || (text[at + 2] != '\xba' && text[at + 2] != '\xbb')) continue;
    text.replace(at, 4, 1, static_cast<char>(text[at + 3] | (text[at + 2] == '\xbb' ? 0x40 : 0)));
  }
  return text;
}

}  // namespace

std::string escape_bytes(std::string_view word) {
  if (Json::parse(to_text(word)) == word && word.find(escape_start) == std::string_view::npos)
    return std::string(word);
  std::string escaped;
  for (const char byte : word) {
    if ((byte & 0x80) != 0)
      escaped.append(escape_start).push_back((byte & 0x40) != 0 ? '\xbb' : '\xba');
    escaped.push_back(static_cast<char>((byte & 0x80) != 0 ? byte & 0xbf : byte));
  }
  return escaped;
}

std::filesystem::path Arguments::path(std::string_view name) const {
  if (text(name).empty()) refuse(name, "a path");
  return absolute(std::filesystem::path(unescape_bytes((directory_ / text(name)).string())));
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
  const auto number = integer_of(value(name));
  if (!number || *number < min || *number > max) {
    refuse(name, max == UINT64_MAX ? fmt::format("a whole number from {}", min)
                                   : fmt::format("a whole number from {} to {}", min, max));
  }
  return *number;
}

double Arguments::real(std::string_view name, double min, double max) const {
  const auto number = real_of(value(name), amount_in);
  if (!number || !(*number >= min && *number <= max))
    refuse(name, fmt::format("a number from {} to {}", min, max));
  return *number;
}

double Arguments::seconds(std::string_view name, double min, double max) const {
  const auto number = real_of(value(name), seconds_in);
  if (!number || !(*number >= min && *number <= max))
    refuse(name,
           fmt::format("a number from {} to {} (seconds, or with a unit as in 200ms)", min, max));
  return *number;
}

std::chrono::nanoseconds Arguments::duration(std::string_view name, double min) const {
  constexpr double a_month = 31 * 86'400;
  return std::chrono::round<std::chrono::nanoseconds>(
      std::chrono::duration<double>(seconds(name, min, a_month)));
}

std::uint64_t Arguments::choice(std::string_view name, const Choices& choices,
                                std::uint64_t max) const {
  const Json found = value(name);
  const std::string typed = found.is_string() ? found.get<std::string>() : to_text(found);
  const bool is_name = typed.find_first_of("_-.") == std::string::npos ||
                       std::isalpha(static_cast<unsigned char>(typed[0])) != 0;
  std::string names;
  for (const auto& [spelling, number] : choices) {
    // Names are compared without their dashes and dots, but -1 and 1.2 must not become 1 and 12.
    if (typed == spelling || (is_name && wire::comparable(spelling) == wire::comparable(typed)))
      return number;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", spelling);
  }
  if (const auto number = integer_of(found); max > 0 && number && *number <= max) return *number;
  refuse(name, max > 0 ? fmt::format("a number up to {:#x} or one of {}", max, names)
                       : "one of " + names);
}

int Arguments::error_number(std::string_view name) const {
  const Json found = value(name);
  const std::string typed = found.is_string() ? found.get<std::string>() : to_text(found);
  for (int error = 1; error <= EHWPOISON; ++error) {
    if ((!typed.empty() && typed == wire::errno_name(error)) || typed == std::to_string(error))
      return error;
  }
  refuse(name, "a name such as EIO, or its number");
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ibtwin
