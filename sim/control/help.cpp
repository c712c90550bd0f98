#include "sim/control/help.hpp"

#include "sim/arguments/words.hpp"

namespace ibtwin::control {
namespace {

constexpr std::string_view words_and_units =
    "A PORT is NODE:NUMBER, or a node for its first port. A time is in seconds, or has a unit as "
    "in\n"
    "200ms. An amount may have one, as in 10G or 64Mi. The examples suit the default fabric.\n";

std::string reference_of(const Command& command) {
  std::string text = fmt::format("\n### {}\n\n{}.\n\n`{}`\n\n", command.name, command.help,
                                 usage(command.signature()));
  for (const Parameter& parameter : command.parameters)
    text += fmt::format("- `{}`: {}\n", spelling_of(parameter), explain(parameter));
  return fmt::format("{}{}Example: `ibtwin ctl {}`\n", text, command.parameters.empty() ? "" : "\n",
                     command.example);
}

}  // namespace

std::string list_commands() {
  std::string text;
  for (const Subject& subject : all_subjects()) {
    text += fmt::format("{}:\n", subject.title);
    for (const Command& command : subject.commands) {
      text += fmt::format("{:17}{}\n", command.name, command.help);
      if (command.example != command.name)
        text += fmt::format("{:19}$ ibtwin ctl {}\n", "", command.example);
    }
    text += '\n';
  }
  return fmt::format("{}`help COMMAND` gives a command's arguments.\n{}", text, words_and_units);
}

std::string explain(const Parameter& parameter) {
  return parameter.fallback.empty()
             ? std::string(parameter.help)
             : fmt::format("{} (default {})", parameter.help, parameter.fallback);
}

std::string explain(const Command& command) {
  std::string text = fmt::format("{}\n{}\n", usage(command.signature()), command.help);
  for (const Parameter& parameter : command.parameters)
    text += fmt::format("  {:21}{}\n", spelling_of(parameter), explain(parameter));
  return fmt::format("{}Example: ibtwin ctl {}\n", text, command.example);
}

std::string command_reference() {
  std::string text = fmt::format(
      "# Control commands\n\n"
      "`ibtwin help --format markdown` writes this page from the commands' definitions.\n"
      "[Controlling a fabric](control.md) explains their effects and their JSON results.\n\n{}",
      words_and_units);
  for (const Subject& subject : all_subjects()) {
    text += fmt::format("\n## {}\n", subject.title);
    for (const Command& command : subject.commands) text += reference_of(command);
  }
  return text;
}

}  // namespace ibtwin::control
