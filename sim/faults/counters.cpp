// Faults that move counters.
#include "sim/arguments/mad_names.hpp"
#include "sim/fabric/packets/route.hpp"
#include "sim/faults/active_faults.hpp"

namespace ibtwin::faults {
namespace {

using fabric::Counter;

constexpr unsigned steps_per_second = 10;
constexpr Time step_length = Time(std::chrono::seconds(1)) / steps_per_second;

Fault load_set_counter(const Arguments& arguments, const Names& names) {
  return SetCounter{.port = names.port(arguments.text("port")),
                    .counter = counter_of(arguments),
                    .value = arguments.integer("value")};
}

Fault load_grow_counter(const Arguments& arguments, const Names& names) {
  return GrowCounter{.port = names.port(arguments.text("port")),
                     .counter = counter_of(arguments),
                     .per_second = arguments.real("per_second", 0, 1e12)};
}

Fault load_traffic(const Arguments& arguments, const Names& names) {
  return Traffic{.from = names.end_port(arguments.text("from")),
                 .to = names.end_port(arguments.text("to")),
                 .bytes_per_second = arguments.real("bytes_per_second", 0, 1e13),
                 .packet_size = static_cast<unsigned>(arguments.integer("packet_size", 32, 4096))};
}

}  // namespace

Saved SetCounter::save(const Names& names) const {
  return {"set-counter",
          {{"port", names.id_of(port)}, {"counter", name_of(counter)}, {"value", value}}};
}

void SetCounter::apply(Context& context) {
  before = context.fabric[port].counters[counter];
  context.fabric[port].force_counter(counter, value);
}

void SetCounter::undo(Context& context) const {
  context.fabric[port].force_counter(counter, before);
}

void SetCounter::suspend(Context& /*context*/, Json& state) const { state["before"] = before; }
void SetCounter::resume(Context& /*context*/, const Json& state) { before = state.at("before"); }

void Steady::apply(Context& context) { context.timer.start(step_length); }

std::uint64_t Steady::step(Context& context, double per_second) {
  apply(context);
  // Ten tenths must make a whole, though no double holds a tenth exactly.
  const auto due = static_cast<std::uint64_t>(remainder += per_second / steps_per_second + 1e-9);
  remainder -= static_cast<double>(due);
  return due;
}

Saved GrowCounter::save(const Names& names) const {
  return {"grow-counter",
          {{"port", names.id_of(port)}, {"counter", name_of(counter)}, {"per_second", per_second}}};
}

void GrowCounter::on_timer(Context& context) {
  context.fabric[port].counters.add(counter, step(context, per_second));
}

Saved Traffic::save(const Names& names) const {
  return {"traffic",
          {{"from", names.id_of(from)},
           {"to", names.id_of(to)},
           {"bytes_per_second", bytes_per_second},
           {"packet_size", packet_size}}};
}

void Traffic::apply(Context& context) const {
  Steady::apply(context);
  context.faults.link_demand.ask(context.id, follow_route(context.fabric, from, to).exits,
                                 bytes_per_second);
}

void Traffic::undo(Context& context) { context.faults.link_demand.withdraw(context.id); }

void Traffic::on_timer(Context& context) {
  const fabric::Route route = follow_route(context.fabric, from, to);
  LinkDemand& demand = context.faults.link_demand;
  demand.ask(context.id, route.exits, bytes_per_second);
  const double carried = demand.serve(context.id, step_length);
  const std::uint64_t words = packet_size / 4;
  const std::uint64_t packets = step(context, carried / static_cast<double>(4 * words));
  carry_traffic(context.fabric, route, packets, packets * words);
}

Kinds counter_faults() {
  const Parameter port{"port", Use::required, "Any port"};
  const Parameter counter{"counter", Use::required,
                          "Its name in sysfs or perfquery, such as symbol_error"};
  return {{"set-counter",
           "Give a counter a value",
           "set-counter host1 symbol_error 100",
           {port, counter, {"value", Use::required, "Agents show at most what their fields hold"}},
           load_set_counter},
          {"grow-counter",
           "Let a counter grow",
           "grow-counter host1 symbol_error 5",
           {port, counter, {"per_second", Use::required, "By how much"}},
           load_grow_counter},
          {"traffic",
           "Move the counters along a route, as a stream of data would",
           "traffic host0 host7 10G",
           {{"from", Use::required, "A port"},
            {"to", Use::required, "Another"},
            {"bytes_per_second", Use::required, "Headers included; its links' rates limit it"},
            {"packet_size", Use::option, "In bytes", "4096"}},
           load_traffic}};
}

}  // namespace ibtwin::faults
