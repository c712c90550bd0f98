#include <csignal>
#include <fstream>
#include <numeric>

#include "sim/control/command.hpp"

namespace ibtwin::control {
namespace {

std::vector<unsigned> numbers_from(unsigned first, const SubnetManagers& managers) {
  std::vector<unsigned> numbers(managers.count() - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Json describe_opensms(const Simulation& simulation, SubnetManagers& managers, unsigned first) {
  Json list = Json::array();
  for (const unsigned number : numbers_from(first, managers)) {
    const SubnetManagers::State state = managers.state(number);
    list.push_back({{"sm", number},
                    {"node", simulation.names.of(state.node)},
                    {"pid", state.pid},
                    {"state", state.name},
                    {"failed", state.has_failed},
                    {"status", state.status ? Json(*state.status) : Json()},
                    {"log", state.log},
                    {"output", state.output},
                    {"crash", state.crash.empty() ? Json() : Json(state.crash)}});
  }
  return list;
}

Json list_opensms(const Simulation& simulation, SubnetManagers& managers) {
  return describe_opensms(simulation, managers, 0);
}

std::vector<unsigned> named_opensms(const SubnetManagers& managers, const Arguments& arguments) {
  if (managers.count() == 0) throw Error("no OpenSM has been started by sm-start or --sm opensm");
  if (!arguments.has("sm")) return numbers_from(0, managers);
  return {static_cast<unsigned>(arguments.integer("sm", 0, managers.count() - 1))};
}

Json start_opensm(const Simulation& simulation, SubnetManagers& managers,
                  const Arguments& arguments) {
  std::optional<topology::End> port;
  if (arguments.has("port"))
    port = simulation.cabling.end_of(simulation.names.end_port(arguments.text("port")));
  // A line of that file has a key and a value.
  const std::string config = arguments.text("config");
  std::error_code ignored;
  if (!config.empty() && !config.starts_with('#') &&
      (config.find_first_of(" \t\n") == std::string::npos ||
       is_regular_file(arguments.path("config"), ignored)))
    arguments.refuse("config",
                     "lines such as \"sm_priority 7\" (give a file as the options -F FILE)");
  const unsigned first = managers.count();
  managers.start(port, {.command = arguments.text("opensm"),
                        .options = arguments.list("options"),
                        .config = config,
                        .directory = arguments.directory()});
  return describe_opensms(simulation, managers, first);
}

Json opensm_log(SubnetManagers& managers, const Arguments& arguments) {
  std::string text;
  for (const unsigned number : named_opensms(managers, arguments)) {
    const SubnetManagers::State state = managers.state(number);
    std::string log;
    std::getline(std::ifstream(arguments.flag("output") ? state.output : state.log), log, '\0');
    text += log.empty() && !arguments.flag("output") ? managers.log_tail(number) : log;
  }
  return text;
}

}  // namespace

void add_opensm_commands(Commands& commands) {
  const Parameter which{"sm", Use::optional, "Its number; without it, all"};
  commands.push_back(
      {"sm-start",
       Effect::change,
       "Start OpenSM, with a private configuration, cache and log",
       "sm-start host0 -- -R updn",
       {{"port", Use::optional, "Where; without it, one in each subnet"},
        {"config", Use::option, "Lines for its configuration file"},
        {"opensm", Use::option, "A command line in place of `opensm`: another build, or a wrapper"},
        {"options", Use::rest, "Its own options"}},
       start_opensm});
  const auto add = [&](std::string_view name, int signal, std::string_view help) {
    const auto send = [signal](SubnetManagers& managers, const Arguments& arguments) {
      for (const unsigned number : named_opensms(managers, arguments))
        managers.signal(number, signal);
      return Json();
    };
    commands.push_back({name, Effect::change, help, name, {which}, send});
  };
  add("sm-stop", SIGTERM, "Ask an OpenSM to end");
  add("sm-kill", SIGKILL, "Kill an OpenSM");
  add("sm-freeze", SIGSTOP, "Stop an OpenSM where it is");
  add("sm-thaw", SIGCONT, "Let a frozen OpenSM go on");
  add("sm-reload", SIGHUP, "Make an OpenSM read its files again and sweep");
  commands.push_back(
      {"sms", Effect::query, "List the OpenSMs that have been started", "sms", {}, list_opensms});
  commands.push_back({"sm-log",
                      Effect::query,
                      "An OpenSM's log",
                      "sm-log 0",
                      {which, {"output", Use::flag, "What it has printed instead"}},
                      opensm_log,
                      show_text});
}

}  // namespace ibtwin::control
