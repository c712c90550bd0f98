#include "sim/control/command.hpp"

#include <algorithm>

#include "sim/arguments/words.hpp"
#include "sim/control/help.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/nearest.hpp"

namespace ibtwin::control {

void add_query_commands(Commands& commands);
void add_time_commands(Commands& commands);
void add_route_commands(Commands& commands);
void add_partition_commands(Commands& commands);
void add_fault_commands(Commands& commands);
void add_undo_commands(Commands& commands);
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

void add_help_command(Commands& commands) {
  // Released programs know its argument as "verb".
  commands.push_back({"help",
                      Effect::query,
                      "List the commands, or explain one",
                      "help flap",
                      {{"verb", Use::optional, "The command's name"}},
                      [](const Arguments& arguments) -> Json {
                        return arguments.has("verb") ? explain(find_command(arguments.text("verb")))
                                                     : list_commands();
                      },
                      show_text});
}

Subject subject(std::string_view title, std::initializer_list<void (*)(Commands&)> groups) {
  Subject result{.title = title};
  for (const auto add_group : groups) add_group(result.commands);
  return result;
}

}  // namespace

std::string Command::text_of(const Json& result) const {
  return show ? show(result) : show_plainly(result);
}

const std::vector<Subject>& all_subjects() {
  static const std::vector subjects{
      subject("State and time", {add_query_commands, add_time_commands, add_help_command}),
      subject("Routes and partitions",
              {add_route_commands, add_check_commands, add_partition_commands}),
      subject("Making faults", {add_fault_commands}),
      subject("Ending faults", {add_undo_commands}),
      subject("Changing the fabric", {add_change_commands, add_adapter_commands}),
      subject("OpenSM", {add_opensm_commands}),
      subject("Verbs and connections", {add_qp_commands, add_address_commands}),
      subject("Captures, traces and findings", {add_trace_commands}),
      subject("Saving and showing",
              {add_snapshot_commands, add_report_commands, add_export_commands}),
      subject("Sending MADs", {add_agent_commands}),
      subject("Held MADs", {add_held_commands}),
      subject("For scripts from ibsim", {add_ibsim_commands})};
  return subjects;
}

const Commands& all_commands() {
  static const Commands commands = [] {
    Commands all;
    for (const Subject& each : all_subjects())
      all.insert(all.end(), each.commands.begin(), each.commands.end());
    return all;
  }();
  return commands;
}

const Command& find_command(std::string_view typed) {
  std::string name(typed);
  std::ranges::replace(name, '_', '-');
  const auto found = std::ranges::find(all_commands(), name, &Command::name);
  if (found != all_commands().end()) return *found;
  std::vector<std::string_view> names;
  for (const Command& command : all_commands()) names.push_back(command.name);
  throw Error(fmt::format("no command {}; the nearest are {}, and `help` lists all",
                          topology::excerpt(name), topology::nearest(name, names)));
}

}  // namespace ibtwin::control
