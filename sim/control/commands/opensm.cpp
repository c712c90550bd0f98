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
                    {"log", state.log}});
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
  const unsigned first = managers.count();
  managers.start(port, {.options = arguments.list("options"), .config = arguments.text("config")});
  return describe_opensms(simulation, managers, first);
}

Json opensm_log(SubnetManagers& managers, const Arguments& arguments) {
  std::string text;
  for (const unsigned number : named_opensms(managers, arguments)) {
    std::string log;
    std::getline(std::ifstream(managers.state(number).log), log, '\0');
    text += log.empty() ? managers.log_tail(number) : log;
  }
  return text;
}

}  // namespace

void add_opensm_commands(Commands& commands) {
  const Parameter which{"sm", Use::optional, "Its number; without it, all"};
  commands.push_back({"sm-start",
                      Effect::change,
                      "Start the installed OpenSM, with a private configuration, cache and log",
                      {{"port", Use::optional, "Where; without it, one in each subnet"},
                       {"config", Use::option, "Lines for its configuration file"},
                       {"options", Use::rest, "Its own options"}},
                      start_opensm});
  const auto add = [&](std::string_view name, int signal, std::string_view help) {
    const auto send = [signal](SubnetManagers& managers, const Arguments& arguments) {
      for (const unsigned number : named_opensms(managers, arguments))
        managers.signal(number, signal);
      return Json();
    };
    commands.push_back({name, Effect::change, help, {which}, send});
  };
  add("sm-stop", SIGTERM, "Ask an OpenSM to end");
  add("sm-kill", SIGKILL, "Kill an OpenSM");
  add("sm-freeze", SIGSTOP, "Stop an OpenSM where it is");
  add("sm-thaw", SIGCONT, "Let it go on");
  add("sm-reload", SIGHUP, "Make an OpenSM read its files again and sweep");
  commands.push_back(
      {"sms", Effect::query, "List the OpenSMs that have been started", {}, list_opensms});
  commands.push_back({"sm-log", Effect::query, "An OpenSM's log", {which}, opensm_log, show_text});
}

}  // namespace ibtwin::control
