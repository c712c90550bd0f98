#include "sim/control/control.hpp"

#include "sim/control/command.hpp"
#include "sim/control/ibsim/console_commands.hpp"
#include "sim/control/words.hpp"

namespace ibtwin::control {
namespace {

/// A command that takes a "job" gives its number and progress until it has a result, which is
/// final.
void describe_job(Json& response) {
  const Json result = response["result"];
  if (result.contains("job")) {
    response["progress"] = result["progress"];
    response["again_with"] = "--job=" + to_text(result["job"]);
  } else {
    response["patience"] = 0;
  }
}

Json carry_out(Control& control, std::string_view text) {
  const Json request = Json::parse(text);
  const bool has_words = request.contains("words");
  const auto words = request.value("words", std::vector<std::string>());
  if (has_words && is_console_command(control, words)) {
    const Answer answer = run_console_command(control, words);
    return {{"result", answer.result}, {"ok", true}, {"text", answer.text}, {"patience", 0}};
  }
  const Command& command =
      find_command(has_words ? words.at(0) : request.at("verb").get<std::string>());
  const Arguments arguments(
      command, has_words ? parse_words(command, words) : request.value("arguments", Json::object()),
      request.value("directory", ""));
  const double patience = command.takes("timeout") ? arguments.real("timeout", 0, 1e9) : 0;
  Json response{{"result", run_command(control, arguments)}};
  response["ok"] = !command.is_success || command.is_success(response["result"]);
  if (has_words) {
    response["text"] =
        command.show ? command.show(response["result"]) : show_plainly(response["result"]);
    response["patience"] = patience;
    if (command.takes("job")) describe_job(response);
  }
  return response;
}

}  // namespace

Control::Control(simulation::Simulation& target, transport::Sessions& clients, Setting given)
    : simulation(target),
      fabric(target.fabric),
      sessions(clients),
      names(target.topology, target.hosts, target.fabric),
      setting(std::move(given)) {
  fabric.faults().seed(setting.seed);
}

Control::~Control() {
  // A part may use those that were made before it.
  while (!parts_.empty()) parts_.pop_back();
}

std::string Control::respond(std::string_view request) {
  try {
    return to_text(carry_out(*this, request));
  } catch (const std::exception& error) {
    return to_text({{"error", error.what()}});
  }
}

void Control::insist(std::string_view request) { carry_out(*this, request); }

void Control::note(std::string text) {
  constexpr std::size_t remembered = 200;
  if (events_.size() == remembered) events_.pop_front();
  events_.push_back({.time = fabric.clock().now(), .text = std::move(text)});
}

}  // namespace ibtwin::control
