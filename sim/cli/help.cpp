#include "sim/cli/help.hpp"

#include "sim/cli/manual.hpp"
#include "sim/control/help.hpp"
#include "sim/os/output_file.hpp"
#include "sim/topology/nearest.hpp"

namespace ibtwin::cli {
namespace {

struct Help {
  std::vector<std::string> words;
  std::string format;
};

const CLI::App* subcommand_named(const CLI::App& app, const std::string& name) {
  for (const CLI::App* subcommand : subcommands_of(app)) {
    if (subcommand->get_name() == name) return subcommand;
  }
  return nullptr;
}

std::string no_such_subcommand(const CLI::App& app, const std::string& word,
                               std::vector<std::string> names = {}) {
  for (const CLI::App* subcommand : subcommands_of(app)) names.push_back(subcommand->get_name());
  return fmt::format("there is no subcommand {}{}", word, topology::did_you_mean(word, names));
}

/// Parsing has ended, so CLI11's own help for `app` would be that of the subcommand `help`.
std::string own_help(const CLI::App& app) {
  return app.get_formatter()->make_help(&app, full_name(app), CLI::AppFormatMode::Normal);
}

std::string help_for(const CLI::App& top, const std::vector<std::string>& words) {
  std::vector<std::string> commands;
  for (const control::Command& command : control::all_commands())
    commands.emplace_back(command.name);
  const CLI::App* app = &top;
  for (const std::string& word : words) {
    const CLI::App* subcommand = subcommand_named(*app, word);
    if (app->get_name() == "ctl" ||
        (subcommand == nullptr && std::ranges::count(commands, word) > 0))
      return control::explain(control::find_command(word));
    if (subcommand == nullptr) throw Error(no_such_subcommand(*app, word, commands));
    app = subcommand;
  }
  return own_help(*app) + (app->get_name() == "ctl" ? '\n' + control::list_commands() : "");
}

std::string help_text(const CLI::App& app, const Help& help) {
  if (help.format == "man") return man_page(app);
  if (help.format == "bash") return bash_completion(app);
  if (help.format == "markdown") return control::command_reference();
  return help_for(app, help.words);
}

}  // namespace

void add_help_subcommand(CLI::App& app, Action& chosen) {
  const auto help = std::make_shared<Help>();
  CLI::App& subcommand = *app.add_subcommand("help", "Explain a subcommand, or a command of ctl");
  CLI::Option* words =
      subcommand.add_option("NAME", help->words, "Such as `run`, `topo info` or `unplug`");
  subcommand
      .add_option("--format", help->format,
                  "Print the man page, the completion for bash, or the reference of ctl's commands")
      ->check(CLI::IsMember({"man", "bash", "markdown"}))
      ->excludes(words);
  subcommand.callback([&app, &chosen, help] {
    chosen = [text = help_text(app, *help)] {
      os::print(text);
      return 0;
    };
  });
}

Action ctl_help(const Ctl& ctl) {
  const std::vector<std::string>& words = ctl.words;
  const auto dashes = std::ranges::find(words, "--");
  const bool has_flag = std::any_of(words.begin(), dashes, [](const std::string& word) {
    return word == "--help" || word == "-h";
  });
  if (!has_flag && (words.empty() || words[0] != "help" || words.size() > 2)) return {};
  const std::string name = has_flag ? words[0] : words.size() == 2 ? words[1] : "";
  return [name, json = ctl.json] {
    const std::string text =
        name.empty() ? control::list_commands() : control::explain(control::find_command(name));
    os::print(json ? to_text(text) + '\n' : text);
    return 0;
  };
}

std::string describe_unknown_word(const CLI::App& app, const std::vector<std::string>& words) {
  const CLI::App* place = &app;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with('-') || *word == "-") {
      // What follows a program's name, or a command's, is not ours to judge.
      if (place->get_prefix_command()) break;
      if (subcommands_of(*place).empty()) continue;
      const CLI::App* subcommand = subcommand_named(*place, *word);
      if (subcommand == nullptr) return no_such_subcommand(*place, *word);
      place = subcommand;
      continue;
    }
    if (*word == "--") break;
    const std::string name = word->substr(0, word->starts_with("--") ? word->find('=') : 2);
    const CLI::Option* option = place->get_option_no_throw(name);
    if (option == nullptr) {
      return fmt::format(
          "{} has no option {}{}", place->get_name(), *word,
          topology::did_you_mean(word->substr(0, word->find('=')), option_names(*place)));
    }
    if (name == *word && option->get_items_expected_min() > 0 && word + 1 != words.end()) ++word;
  }
  return "";
}

}  // namespace ibtwin::cli
