// Faults of one cable.
#include <algorithm>

#include "sim/faults/active_faults.hpp"

namespace ibtwin::faults {
namespace {

constexpr Rate no_limit{.width = Width::x12, .speed = Speed::xdr};
constexpr std::array<std::string_view, 5> lane_counts{"1", "2", "4", "8", "12"};

Fault load_unplug(const Arguments& arguments, const Names& names) {
  return Unplug{.cable = names.cable(arguments.text("port"))};
}

Fault load_flap(const Arguments& arguments, const Names& names) {
  Flap flap{.cable = names.cable(arguments.text("port")),
            .period = arguments.duration("period", 0.001)};
  if (arguments.has("count")) flap.count = arguments.integer("count", 1);
  return flap;
}

Fault load_degrade(const Arguments& arguments, const Names& names) {
  Degrade degrade{.cable = names.cable(arguments.text("port")), .limit = no_limit};
  if (!arguments.has("width") && !arguments.has("speed"))
    throw Error("degrade needs a width, a speed or both");
  Arguments::Choices speeds;
  for (unsigned index = 0; index <= raw(Speed::xdr); ++index)
    speeds.emplace_back(name(static_cast<Speed>(index)), index);
  static const Arguments::Choices widths{{"1", 0},  {"2", 1},  {"4", 2},  {"8", 3},  {"12", 4},
                                         {"1x", 0}, {"2x", 1}, {"4x", 2}, {"8x", 3}, {"12x", 4}};
  if (arguments.has("speed"))
    degrade.limit.speed = static_cast<Speed>(arguments.choice("speed", speeds));
  if (arguments.has("width"))
    degrade.limit.width = static_cast<Width>(arguments.choice("width", widths));
  return degrade;
}

}  // namespace

Saved Unplug::save(const Names& names) const { return {"unplug", {{"port", names.id_of(cable)}}}; }
void Unplug::apply(Context& context) const { context.cabling.pull(cable); }
void Unplug::undo(Context& context) const { context.cabling.push(cable); }

Saved Flap::save(const Names& names) const {
  Json arguments{{"port", names.id_of(cable)}, {"period", seconds_of(period)}};
  if (count) arguments["count"] = *count;
  return {"flap", arguments};
}

void Flap::apply(Context& context) { resume(context, {}); }

void Flap::resume(Context& context, const Json& state) {
  const Time half = period / 2;
  const Time phase =
      state.is_null() ? Time{} : std::clamp(Time(state.at("phase_ns").get<long>()), {}, 2 * half);
  period_start = context.fabric.clock().now() - phase;
  is_out = phase < half;
  if (is_out) context.cabling.pull(cable);
  context.timer.start((is_out ? half : 2 * half) - phase);
}

void Flap::on_timer(Context& context) {
  undo(context);
  const bool was_out = std::exchange(is_out, false);
  if (count == 1U) return;
  if (was_out) return context.timer.start(period / 2);
  if (count) --*count;
  apply(context);
}

void Flap::undo(Context& context) const {
  if (is_out) context.cabling.push(cable);
}

void Flap::suspend(Context& context, Json& state) const {
  state["phase_ns"] = (context.fabric.clock().now() - period_start).count();
}

Saved Degrade::save(const Names& names) const {
  return {"degrade",
          {{"port", names.id_of(cable)},
           {"width", lane_counts.at(raw(limit.width))},
           {"speed", name(limit.speed)}}};
}

void Degrade::resume(Context& context, const Json& /*state*/) const {
  context.fabric.faults().rate_limits()[cable] = limit;
}

void Degrade::apply(Context& context) const {
  resume(context, {});
  context.cabling.bounce(cable);
}

void Degrade::undo(Context& context) const {
  context.fabric.faults().rate_limits().erase(cable);
  context.cabling.bounce(cable);
}

Kinds cable_faults() {
  const Parameter port{"port", Use::required, "Either end of the cable"};
  return {{"unplug", "Pull a cable", "unplug leaf0:7", {port}, load_unplug},
          {"flap",
           "Pull a cable and put it back, again and again",
           "flap leaf0:7 --count 5 --period 200ms",
           {port,
            {"count", Use::option, "How often; without it, until undone"},
            {"period", Use::option, "Seconds for one down and up", "1"}},
           load_flap},
          {"degrade",
           "Retrain a link at a lower width or speed than its ports enable",
           "degrade leaf0:7 --width 1",
           {port,
            {"width", Use::option, "At most this many lanes"},
            {"speed", Use::option, "At most this speed, such as QDR"}},
           load_degrade}};
}

}  // namespace ibtwin::faults
