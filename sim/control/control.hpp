// The one interface behind `ibtwin ctl`, Python and the C++ API: named commands, with JSON in and
// out.
#pragma once

#include "sim/control/command.hpp"
#include "sim/control/event_log.hpp"
#include "sim/control/recorder.hpp"

namespace ibtwin::control {

/// It belongs to the fabric's thread.
class Control {
 public:
  Control(Simulation& simulation, Pace pace, SubnetManagers& managers, AttachedPrograms& programs)
      : simulation_(simulation), pace_(pace), managers_(managers), programs_(programs) {}

  /// The request is {"command": NAME, "arguments": {...}} or {"words": [...]}, with the "directory"
  /// that relative paths start from. The response is {"error": TEXT}, or has the "result" and
  /// "ok". For words it also has the "text" to print, and "patience" if they may be tried again.
  std::string respond(std::string_view request);

  /// Gives the result, or throws Error. A change is logged, and the fabric reacts to it.
  Json run(const std::string& command, const Json& arguments = Json::object());

 private:
  Json carry_out(const Json& request);
  Json run(const Command& command, Arguments& arguments);

  Simulation& simulation_;
  Pace pace_;
  SubnetManagers& managers_;
  AttachedPrograms& programs_;
  EventLog events_;
  Recorder recorder_{simulation_, pace_};
  Numbered<ScriptedAgent> agents_;
  Numbered<CheckJob> checks_;
  Numbered<PathJob> path_jobs_;
  SysfsExports exports_;
};

}  // namespace ibtwin::control
