#include "sim/control/control.hpp"

#include "sim/arguments/words.hpp"
#include "sim/control/ibsim/console_commands.hpp"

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

}  // namespace

std::string Control::respond(std::string_view request) {
  try {
    return to_text(carry_out(Json::parse(request)));
  } catch (const std::exception& error) {
    return to_text({{"error", error.what()}});
  }
}

Json Control::carry_out(const Json& request) {
  const bool has_words = request.contains("words");
  const auto words = request.value("words", std::vector<std::string>());
  if (has_words && is_console_command(simulation_.topology, words)) {
    const Answer answer = run_console_command(*this, simulation_, words);
    return {{"result", answer.result}, {"ok", true}, {"text", answer.text}, {"patience", 0}};
  }
  const std::string name = has_words ? words.at(0) : request.at("command").get<std::string>();
  const Command& command = find_command(name);
  Arguments arguments(command.signature(),
                      has_words ? parse_words(command.signature(), words)
                                : request.value("arguments", Json::object()),
                      request.value("directory", ""));
  const double patience = arguments.takes("timeout") ? arguments.seconds("timeout", 0, 1e9) : 0;
  Json response{{"result", run(command, arguments)}};
  response["ok"] = !command.is_success || command.is_success(response["result"]);
  if (has_words) {
    response["text"] = command.text_of(response["result"]);
    response["patience"] = patience;
    if (arguments.takes("job")) describe_job(response);
  }
  return response;
}

Json Control::run(const std::string& command, const Json& arguments) {
  const Command& found = find_command(command);
  Arguments checked(found.signature(), arguments);
  return run(found, checked);
}

Json Control::run(const Command& command, Arguments& arguments) {
  Json result = command.run({arguments, simulation_, pace_, managers_, programs_, events_,
                             recorder_, agents_, checks_, path_jobs_, exports_});
  if (command.effect == Effect::change) {
    const fabric::Time now = simulation_.fabric.clock().now();
    events_.add({now, as_words(command.signature(), arguments.given())});
    // So that the next command finds the built-in manager done with this change.
    constexpr std::size_t events_for_a_change = 1'000'000;
    if (simulation_.manager) simulation_.manager->end_pause();
    simulation_.fabric.run_until(now, events_for_a_change);
  }
  return result;
}

}  // namespace ibtwin::control
