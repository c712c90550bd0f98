#include "sim/arguments/words.hpp"

#include <algorithm>

#include "sim/topology/nearest.hpp"

namespace ibtwin {
namespace {

std::string option_of(std::string_view name) {
  std::string option = fmt::format("--{}", name);
  std::ranges::replace(option, '_', '-');
  return option;
}

std::string placeholder_of(std::string_view name) {
  std::string letters(name);
  std::ranges::transform(letters, letters.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  return letters;
}

bool is_positional(const Parameter& parameter) { return parameter.use <= Use::optional; }

std::string no_such_option(const Signature& command, const std::string& typed) {
  std::vector<std::string> options;
  for (const Parameter& parameter : command.parameters)
    options.push_back(option_of(parameter.name));
  return fmt::format("{} has no option {}{}", command.name, typed,
                     topology::did_you_mean(typed, options));
}

/// Descriptions are users' text, and must not steer a terminal.
std::string cell_of(const Json& value) {
  if (value.is_null()) return "-";
  std::string text = value.is_string()  ? value.get<std::string>()
                     : value.is_array() ? ""
                                        : to_text(value);
  if (value.is_array()) {
    for (const Json& item : value) text += (text.empty() ? "" : " ") + cell_of(item);
  }
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, '?');
  return text;
}

std::string table_of(const Json& objects) {
  std::vector<std::vector<std::string>> rows(1);
  for (const auto& column : objects[0].items()) rows[0].push_back(column.key());
  for (const Json& object : objects) {
    std::vector<std::string> row;
    for (const std::string& key : rows[0]) row.push_back(cell_of(object.value(key, Json())));
    rows.push_back(std::move(row));
  }
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size() + 2);
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      text += fmt::format("{:{}}", row[column], widths[column]);
    text += '\n';
  }
  return text;
}

bool is_table(const Json& value) {
  return value.is_array() && !value.empty() && value[0].is_object();
}

}  // namespace

Json parse_words(const Signature& command, const std::vector<std::string>& words) {
  const auto fail = [&](const std::string& cause) {
    throw Error(fmt::format("{}; usage: {}", cause, usage(command)));
  };
  Json arguments = Json::object();
  const auto none = command.parameters.end();
  auto next = command.parameters.begin();
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const auto rest = std::ranges::find(command.parameters, Use::rest, &Parameter::use);
    if (*word == "--" && rest != none) {
      arguments[rest->name] = std::vector(word + 1, words.end());
      break;
    }
    if (!word->starts_with("--")) {
      next = std::find_if(next, none, is_positional);
      if (next == none) fail(fmt::format(R"(unexpected "{}")", *word));
      arguments[next++->name] = *word;
      continue;
    }
    const std::size_t equals = word->find('=');
    const std::string option = word->substr(0, equals);
    const auto named = std::ranges::find(
        command.parameters, option, [](const Parameter& each) { return option_of(each.name); });
    if (named == none) fail(no_such_option(command, option));
    if (equals != std::string::npos) {
      arguments[named->name] = word->substr(equals + 1);
    } else if (named->use == Use::flag) {
      arguments[named->name] = true;
    } else {
      if (++word == words.end()) fail(option + " needs a value");
      arguments[named->name] = *word;
    }
  }
  return arguments;
}

std::string as_words(const Signature& command, const Json& arguments) {
  std::string text(command.name);
  for (const Parameter& parameter : command.parameters) {
    const Json value = arguments.value(parameter.name, Json());
    if (value.is_null() || value == false || (value.is_array() && value.empty())) continue;
    if (!is_positional(parameter))
      text += " " + (parameter.use == Use::rest ? "--" : option_of(parameter.name));
    if (parameter.use != Use::flag) text += " " + cell_of(value);
  }
  return text;
}

std::string usage(const Signature& command) {
  std::string text(command.name);
  for (const Parameter& parameter : command.parameters) {
    const std::string value = placeholder_of(parameter.name);
    switch (parameter.use) {
      case Use::required: text += " " + value; break;
      case Use::optional: text += fmt::format(" [{}]", value); break;
      case Use::option: text += fmt::format(" [{} {}]", option_of(parameter.name), value); break;
      case Use::flag: text += fmt::format(" [{}]", option_of(parameter.name)); break;
      case Use::rest: text += fmt::format(" [-- {}...]", value); break;
    }
  }
  return text;
}

std::string spelling_of(const Parameter& parameter) {
  const bool is_option = parameter.use == Use::option || parameter.use == Use::flag;
  return is_option ? option_of(parameter.name) : placeholder_of(parameter.name);
}

std::string show_plainly(const Json& result) {
  if (result.empty()) return "";
  if (is_table(result)) return table_of(result);
  if (!result.is_object()) return cell_of(result) + '\n';
  std::string text;
  for (const auto& [key, value] : result.items()) {
    text += is_table(value) ? fmt::format("{}:\n{}", key, table_of(value))
                            : fmt::format("{}: {}\n", key, cell_of(value));
  }
  return text;
}

}  // namespace ibtwin
