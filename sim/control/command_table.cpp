// The list of all groups of commands, in the order in which `help` shows them.
#include "sim/control/command.hpp"

namespace ibtwin::control {

void add_query_commands(Commands& commands);
void add_route_commands(Commands& commands);
void add_cable_commands(Commands& commands);
void add_node_commands(Commands& commands);
void add_mad_fault_commands(Commands& commands);
void add_counter_commands(Commands& commands);
void add_host_commands(Commands& commands);
void add_undo_commands(Commands& commands);
void add_opensm_commands(Commands& commands);
void add_agent_commands(Commands& commands);
void add_check_commands(Commands& commands);
void add_snapshot_commands(Commands& commands);
void add_trace_commands(Commands& commands);
void add_report_commands(Commands& commands);
void add_ibsim_commands(Commands& commands);
void add_help_commands(Commands& commands);

const Commands& all_commands() {
  static const Commands commands = [] {
    Commands all;
    add_query_commands(all);
    add_route_commands(all);
    add_cable_commands(all);
    add_node_commands(all);
    add_mad_fault_commands(all);
    add_counter_commands(all);
    add_host_commands(all);
    add_undo_commands(all);
    add_opensm_commands(all);
    add_agent_commands(all);
    add_check_commands(all);
    add_snapshot_commands(all);
    add_trace_commands(all);
    add_report_commands(all);
    add_ibsim_commands(all);
    add_help_commands(all);
    return all;
  }();
  return commands;
}

}  // namespace ibtwin::control
