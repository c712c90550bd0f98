#include "sim/control/command.hpp"

#include <algorithm>

#include "sim/arguments/words.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/nearest.hpp"

namespace ibtwin::control {

void add_query_commands(Commands& commands);
void add_route_commands(Commands& commands);
void add_partition_commands(Commands& commands);
void add_fault_commands(Commands& commands);
void add_change_commands(Commands& commands);
void add_adapter_commands(Commands& commands);
void add_opensm_commands(Commands& commands);
void add_agent_commands(Commands& commands);
void add_held_commands(Commands& commands);
void add_check_commands(Commands& commands);
void add_snapshot_commands(Commands& commands);
void add_qp_commands(Commands& commands);
void add_address_commands(Commands& commands);
void add_trace_commands(Commands& commands);
void add_report_commands(Commands& commands);
void add_export_commands(Commands& commands);
void add_ibsim_commands(Commands& commands);

namespace {

/// In the order in which `help` shows them.
constexpr std::array command_groups{
    add_query_commands,   add_route_commands,   add_partition_commands, add_fault_commands,
    add_change_commands,  add_adapter_commands, add_opensm_commands,    add_agent_commands,
    add_held_commands,    add_check_commands,   add_snapshot_commands,  add_qp_commands,
    add_address_commands, add_trace_commands,   add_report_commands,    add_export_commands,
    add_ibsim_commands,
};

Json help(const Arguments& arguments) {
  std::string text;
  if (!arguments.has("verb")) {
    for (const Command& command : all_commands())
      text += fmt::format("{:17}{}\n", command.name, command.help);
    return text +
           "\n`help COMMAND` gives a command's arguments. A PORT is NODE:NUMBER, or a node for "
           "its first port.\n";
  }
  const Command& command = find_command(arguments.text("verb"));
  text = fmt::format("{}\n{}\n", usage(command.signature()), command.help);
  for (const Parameter& each : command.parameters) {
    text += fmt::format("  {:15}{}{}\n", each.name, each.help,
                        each.fallback.empty() ? "" : fmt::format(" (default {})", each.fallback));
  }
  return text;
}

}  // namespace

std::string Command::text_of(const Json& result) const {
  return show ? show(result) : show_plainly(result);
}

const Commands& all_commands() {
  static const Commands commands = [] {
    Commands all;
    for (const auto add_group : command_groups) add_group(all);
    // Released programs know its argument as "verb".
    all.push_back({"help",
                   Effect::query,
                   "List the commands, or explain one",
                   {{"verb", Use::optional, "The command's name"}},
                   help,
                   show_text});
    return all;
  }();
  return commands;
}

const Command& find_command(std::string name) {
  std::ranges::replace(name, '_', '-');
  const auto found = std::ranges::find(all_commands(), name, &Command::name);
  if (found != all_commands().end()) return *found;
  std::vector<std::string_view> names;
  for (const Command& command : all_commands()) names.push_back(command.name);
  throw Error(fmt::format("no command {}; the nearest are {}, and `help` lists all",
                          topology::excerpt(name), topology::nearest(name, names)));
}

}  // namespace ibtwin::control
