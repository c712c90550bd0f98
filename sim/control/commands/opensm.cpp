#include <csignal>
#include <fstream>
#include <numeric>

#include "sim/control/command.hpp"
#include "sim/control/managers.hpp"

namespace ibtwin::control {
namespace {

Json describe_opensm(Control& control, unsigned number) {
  Managers& managers = control.part<Managers>();
  OpenSm& manager = managers.all()[number];
  const auto status = manager.process().status();
  constexpr std::array roles{"starting", "master", "standby"};
  const char* state = status                       ? "ended"
                      : managers.is_frozen(number) ? "frozen"
                                                   : roles[raw(manager.role())];
  return {{"sm", number},
          {"node", control.names.of(control.names.node(manager.host()))},
          {"pid", manager.process().pid()},
          {"state", state},
          {"failed", manager.has_failed()},
          {"status", status ? Json(*status) : Json()},
          {"log", manager.log_path()}};
}

Json describe_opensms(Control& control, const std::vector<unsigned>& numbers) {
  Json list = Json::array();
  for (const unsigned number : numbers) list.push_back(describe_opensm(control, number));
  return list;
}

std::vector<unsigned> named_opensms(Control& control, const Arguments& arguments) {
  std::vector<unsigned> numbers(control.part<Managers>().all().size());
  if (numbers.empty() && arguments.command().name != "sms")
    throw Error("no OpenSM has been started by sm-start or --sm opensm");
  if (arguments.has("sm"))
    return {static_cast<unsigned>(arguments.integer("sm", 0, numbers.size() - 1))};
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Json start_opensm(Control& control, const Arguments& arguments) {
  const OpenSm::Settings settings{.options = arguments.list("options"),
                                  .config = arguments.text("config")};
  Managers& managers = control.part<Managers>();
  if (!arguments.has("port"))
    return describe_opensms(control, managers.start_in_every_subnet(settings));
  const fabric::Port& port =
      control.fabric[control.fabric.end_port(control.names.port(arguments.text("port")))];
  return describe_opensms(control, managers.start({{port.node, port.number}}, settings));
}

Json signal_opensms(int signal, Control& control, const Arguments& arguments) {
  for (const unsigned number : named_opensms(control, arguments))
    control.part<Managers>().signal(number, signal);
  return {};
}

Json opensm_log(Control& control, const Arguments& arguments) {
  std::string text;
  for (const unsigned number : named_opensms(control, arguments)) {
    const OpenSm& manager = control.part<Managers>().all()[number];
    std::string log;
    std::getline(std::ifstream(manager.log_path()), log, '\0');
    text += log.empty() ? manager.last_words() : log;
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
    commands.push_back(
        {name, Effect::change, help, {which}, std::bind_front(signal_opensms, signal)});
  };
  add("sm-stop", SIGTERM, "Ask an OpenSM to end");
  add("sm-kill", SIGKILL, "Kill an OpenSM");
  add("sm-freeze", SIGSTOP, "Stop an OpenSM where it is");
  add("sm-thaw", SIGCONT, "Let it go on");
  add("sm-reload", SIGHUP, "Make an OpenSM read its files again and sweep");
  commands.push_back({"sms",
                      Effect::query,
                      "List the OpenSMs that have been started",
                      {},
                      [](Control& control, const Arguments& arguments) {
                        return describe_opensms(control, named_opensms(control, arguments));
                      }});
  commands.push_back(
      {"sm-log", Effect::query, "An OpenSM's log", {which}, opensm_log, [](const Json& text) {
         return text.get<std::string>();
       }});
}

}  // namespace ibtwin::control
