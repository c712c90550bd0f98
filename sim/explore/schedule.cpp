#include "sim/explore/schedule.hpp"

#include <fmt/ranges.h>

#include "sim/arguments/mad_names.hpp"

namespace ibtwin::explore {
namespace {

constexpr std::array phase_names{"bring-up", "live"};

// The keys of a step are checked as a command's arguments are.
constexpr std::array smps_keys{Parameter{"node", Use::required}, Parameter{"method", Use::required},
                               Parameter{"attribute", Use::required},
                               Parameter{.name = "nth", .fallback = "1"}};
constexpr std::array step_keys{Parameter{"phase", Use::required},
                               Parameter{.name = "at", .fallback = "0"}, Parameter{"on"},
                               Parameter{"do", Use::required}, Parameter{"lasts"}};

}  // namespace

Json to_json(const Smps& smps) {
  return {{"node", smps.node},
          {"method", name_of(smps.method)},
          {"attribute", name_of(wire::MgmtClass::subnet, smps.attribute)}};
}

Json to_json(const Step& step) {
  Json object{{"phase", phase_names.at(raw(step.phase))}, {"at", step.at}};
  if (step.on) (object["on"] = to_json(*step.on))["nth"] = step.nth;
  object["do"] = step.commands;
  if (step.lasts) object["lasts"] = *step.lasts;
  return object;
}

Smps smps_from_json(const Json& object) {
  const Arguments keys({"on", smps_keys}, object);
  return {keys.text("node"), attribute_of(keys).attribute, method_of(keys)};
}

Step step_from_json(const Json& object) {
  constexpr double a_day = 86'400;
  const Arguments keys({"step", step_keys}, object);
  Step step{
      .phase = static_cast<Phase>(keys.choice("phase", {{phase_names[0], 0}, {phase_names[1], 1}})),
      .at = keys.seconds("at", 0, a_day),
      .commands = keys.list("do")};
  if (keys.has("lasts")) step.lasts = keys.seconds("lasts", 0, a_day);
  if (keys.has("on")) {
    step.on = smps_from_json(object["on"]);
    step.nth = Arguments({"on", smps_keys}, object["on"]).integer("nth", 1, UINT32_MAX);
  }
  return step;
}

std::string describe(const Step& step) {
  std::string text = phase_names.at(raw(step.phase));
  if (step.at > 0) text += fmt::format(", after {} s", step.at);
  if (step.on) {
    text += fmt::format(", at {} {} of {} on {}", name_of(step.on->method), step.nth,
                        name_of(wire::MgmtClass::subnet, step.on->attribute), step.on->node);
  }
  text += fmt::format(": {}", fmt::join(step.commands, "; "));
  return step.lasts ? fmt::format("{}, for {} s", text, *step.lasts) : text;
}

std::string as_word(const std::string& text) {
  if (text.find_first_of(" \t\n\r\v\f'\"#") == std::string::npos) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('"'"')" : std::string(1, letter);
  return word + "'";
}

}  // namespace ibtwin::explore
