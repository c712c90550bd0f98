#include "sim/cli/manual.hpp"

#include <fmt/ranges.h>

#include "sim/arguments/words.hpp"
#include "sim/control/help.hpp"

namespace ibtwin::cli {
namespace {

/// An option without a group is hidden.
std::vector<const CLI::Option*> shown_options(const CLI::App& app) {
  return app.get_options([](const CLI::Option* option) { return !option->get_group().empty(); });
}

/// A line of plain text for roff, in which no character starts a request or becomes a hyphen.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\': line += "\\e"; break;
      case '-': line += "\\-"; break;
      case '`': line += "\\(ga"; break;
      case '\n': line += ' '; break;
      default: line += letter;
    }
  }
  return line + '\n';
}

std::string man_entry(std::string_view term, std::string_view text) {
  return ".TP\n.B\n" + roff(term) + roff(text);
}

std::string man_sections(const CLI::App& app) {
  std::string text;
  for (const CLI::App* subcommand : subcommands_of(app)) {
    text += ".SS\n" + roff(full_name(*subcommand)) +
            roff(subcommand->get_description() + ". " + subcommand->get_footer());
    for (const CLI::Option* option : shown_options(*subcommand)) {
      if (option == subcommand->get_help_ptr()) continue;
      const bool has_value = option->nonpositional() && option->get_items_expected_min() > 0;
      text += man_entry(
          option->get_name(false, true) + (has_value ? ' ' + option->get_type_name() : ""),
          option->get_description());
    }
    text += man_sections(*subcommand);
  }
  return text;
}

std::string man_commands() {
  std::string text;
  for (const control::Subject& subject : control::all_subjects()) {
    text += ".SS\n" + roff(subject.title);
    for (const control::Command& command : subject.commands) {
      text += man_entry(usage(command.signature()), command.help);
      for (const Parameter& parameter : command.parameters)
        text += ".br\n" + roff(spelling_of(parameter) + ": " + control::explain(parameter));
      text += ".br\n" + roff(fmt::format("Example: ibtwin ctl {}", command.example));
    }
  }
  return text;
}

std::string completion_row(std::string_view place, const std::vector<std::string>& words) {
  return fmt::format("    ['{}']='{}'\n", place, fmt::join(words, " "));
}

std::string completion_rows(const CLI::App& app) {
  std::string rows;
  std::vector<std::string> words = option_names(app);
  for (const CLI::App* subcommand : subcommands_of(app)) {
    words.push_back(subcommand->get_name());
    rows += completion_rows(*subcommand);
  }
  if (app.get_name() == "ctl") {
    for (const control::Command& command : control::all_commands()) {
      words.emplace_back(command.name);
      std::vector<std::string> options{"--help"};
      for (const Parameter& parameter : command.parameters) {
        if (spelling_of(parameter).starts_with('-')) options.push_back(spelling_of(parameter));
      }
      rows += completion_row(fmt::format("{} {}", full_name(app), command.name), options);
    }
  }
  return completion_row(full_name(app), words) + rows;
}

constexpr std::string_view completion_function = R"bash(  )
  local place=ibtwin word typed=${COMP_WORDS[COMP_CWORD]}
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $word == -- ]]; then return; fi
    if [[ -n ${words["$place $word"]-} ]]; then place+=" $word"; fi
  done
  # Options come only after a dash, so that bash goes on to offer files.
  for word in ${words[$place]}; do
    if [[ $word == "$typed"* && ($word != -* || $typed == -*) ]]; then COMPREPLY+=("$word"); fi
  done
}
complete -o default -F _ibtwin ibtwin
)bash";

}  // namespace

std::vector<const CLI::App*> subcommands_of(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App*) { return true; });
}

std::string full_name(const CLI::App& app) {
  return app.get_parent() == nullptr ? app.get_name()
                                     : full_name(*app.get_parent()) + ' ' + app.get_name();
}

std::vector<std::string> option_names(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : shown_options(app)) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  return names;
}

std::string man_page(const CLI::App& app) {
  return fmt::format(
      ".TH IBTWIN 1 \"\" \"ibtwin {}\"\n.ad l\n.nh\n.SH NAME\nibtwin \\- a simulated InfiniBand "
      "fabric\n"
      ".SH SYNOPSIS\n.B ibtwin\nSUBCOMMAND [OPTIONS]\n"
      ".SH DESCRIPTION\n{}.SH SUBCOMMANDS\n{}.SH CONTROL COMMANDS\n{}",
      IBTWIN_VERSION, roff(app.get_description()), man_sections(app), man_commands());
}

std::string bash_completion(const CLI::App& app) {
  return fmt::format("_ibtwin() {{\n  COMPREPLY=()\n  local -A words=(\n{}{}", completion_rows(app),
                     completion_function);
}

}  // namespace ibtwin::cli
