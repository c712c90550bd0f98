// The list of all groups of verbs, in the order in which `help` shows them.
#include "ibtwin/server/verbs/verb.hpp"

namespace ibtwin::server {

void add_query_verbs(Verbs& verbs);
void add_route_verbs(Verbs& verbs);
void add_cable_verbs(Verbs& verbs);
void add_node_verbs(Verbs& verbs);
void add_mad_fault_verbs(Verbs& verbs);
void add_counter_verbs(Verbs& verbs);
void add_host_verbs(Verbs& verbs);
void add_undo_verbs(Verbs& verbs);
void add_opensm_verbs(Verbs& verbs);
void add_agent_verbs(Verbs& verbs);
void add_check_verbs(Verbs& verbs);
void add_snapshot_verbs(Verbs& verbs);
void add_trace_verbs(Verbs& verbs);
void add_report_verbs(Verbs& verbs);
void add_console_verbs(Verbs& verbs);
void add_help_verbs(Verbs& verbs);

const Verbs& all_verbs() {
  static const Verbs verbs = [] {
    Verbs all;
    add_query_verbs(all);
    add_route_verbs(all);
    add_cable_verbs(all);
    add_node_verbs(all);
    add_mad_fault_verbs(all);
    add_counter_verbs(all);
    add_host_verbs(all);
    add_undo_verbs(all);
    add_opensm_verbs(all);
    add_agent_verbs(all);
    add_check_verbs(all);
    add_snapshot_verbs(all);
    add_trace_verbs(all);
    add_report_verbs(all);
    add_console_verbs(all);
    add_help_verbs(all);
    return all;
  }();
  return verbs;
}

}  // namespace ibtwin::server
