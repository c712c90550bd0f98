#include "sim/control/fault_list.hpp"
#include "sim/control/mad_names.hpp"
#include "sim/control/routes.hpp"
#include "sim/fabric/links.hpp"

namespace ibtwin::control {
namespace {

using fabric::Counter;
using fabric::PortId;

Json show_counters(Control& control, const Arguments& arguments) {
  const fabric::Port& port = control.fabric[control.names.port(arguments.text("port"))];
  Json values = Json::object();
  for (const wire::CounterNames& each : wire::counter_names())
    if (!each.sysfs.empty()) values[each.sysfs] = port.counters[each.counter];
  return values;
}

void force_counter(fabric::Port& port, Counter counter, std::uint64_t value) {
  port.counters.add(counter, value - port.counters[counter]);
  std::erase_if(port.baselines,
                [&](const fabric::Baseline& baseline) { return baseline.counter == counter; });
}

Json set_counter(Control& control, const Arguments& arguments) {
  const PortId port = control.names.port(arguments.text("port"));
  const Counter counter = counter_of(arguments);
  const std::uint64_t value = arguments.integer("value");
  const std::uint64_t before = control.fabric[port].counters[counter];
  force_counter(control.fabric[port], counter, value);
  return control.part<FaultList>().add(arguments, [&control, port, counter, before] {
    force_counter(control.fabric[port], counter, before);
  });
}

/// Hands out a rate in whole units, ten times a second, and loses no fraction.
class Drip final : public fabric::Timer {
 public:
  Drip(fabric::Clock& clock, double per_second, std::function<void(std::uint64_t)> give)
      : Timer(clock), per_step_(per_second / 10), give_(std::move(give)) {
    start(step);
  }

 private:
  static constexpr fabric::Time step = std::chrono::milliseconds(100);

  void on_expiry() override {
    const auto due = static_cast<std::uint64_t>(owed_ += per_step_ + 1e-9);
    owed_ -= static_cast<double>(due);
    if (due > 0) give_(due);
    start(step);
  }

  double per_step_;
  double owed_ = 0;
  std::function<void(std::uint64_t)> give_;
};

Json add_drip(Control& control, const Arguments& arguments, double per_second,
              std::function<void(std::uint64_t)> give) {
  const auto drip = std::make_shared<Drip>(control.fabric.clock(), per_second, std::move(give));
  return control.part<FaultList>().add(arguments, [drip] { drip->stop(); });
}

Json grow_counter(Control& control, const Arguments& arguments) {
  const PortId port = control.names.port(arguments.text("port"));
  const Counter counter = counter_of(arguments);
  return add_drip(control, arguments, arguments.real("per_second", 0, 1e12),
                  [&control, port, counter](std::uint64_t amount) {
                    control.fabric[port].counters.add(counter, amount);
                  });
}

void carry_traffic(fabric::Fabric& fabric, PortId from, PortId to, std::uint64_t packets,
                   std::uint64_t words) {
  const fabric::Route route = fabric::follow_route(fabric, from, to);
  for (const PortId exit : route.exits) {
    fabric::Counters& sender = fabric[exit].counters;
    fabric::Counters& receiver = fabric[fabric[exit].peer].counters;
    for (const Counter counter : {Counter::xmit_packets, Counter::unicast_xmit_packets})
      sender.add(counter, packets);
    for (const Counter counter : {Counter::xmit_data, Counter::sl_xmit_data})
      sender.add(counter, words);
    for (const Counter counter :
         {Counter::rcv_packets, Counter::unicast_rcv_packets, Counter::vl_rcv_packets})
      receiver.add(counter, packets);
    for (const Counter counter : {Counter::rcv_data, Counter::sl_rcv_data, Counter::vl_rcv_data})
      receiver.add(counter, words);
  }
  if (route.exits.empty() || route.outcome == fabric::Route::Outcome::arrives) return;
  const bool is_unroutable = route.outcome == fabric::Route::Outcome::no_entry;
  fabric[route.last].counters.add(
      is_unroutable ? Counter::rcv_switch_relay_errors : Counter::xmit_discards, packets);
}

Json traffic(Control& control, const Arguments& arguments) {
  const auto ends = named_ends(control, arguments);
  const std::uint64_t words = arguments.integer("packet_size", 32, 4096) / 4;
  const double packets =
      arguments.real("bytes_per_second", 0, 1e13) / static_cast<double>(4 * words);
  return add_drip(control, arguments, packets, [&control, ends, words](std::uint64_t count) {
    carry_traffic(control.fabric, ends.first, ends.second, count, count * words);
  });
}

Json link_errors(Control& control, const Arguments& arguments) {
  const PortId port = control.names.cabled_port(arguments.text("port"));
  const auto kind = static_cast<fabric::LinkError>(
      arguments.choice("kind", {{"physical", 0}, {"buffer-overrun", 1}, {"flow-control", 2}}));
  suffer_errors(control.fabric, port, kind,
                static_cast<unsigned>(arguments.integer("count", 1, UINT32_MAX)));
  return {};
}

}  // namespace

void add_counter_commands(Commands& commands) {
  const Parameter port{"port", Use::required, "Any port"};
  const Parameter counter{"counter", Use::required,
                          "Its name in sysfs or perfquery, such as symbol_error"};
  commands.push_back({"counters",
                      Effect::query,
                      "A port's totals since its node started, which no reset or width cuts",
                      {port},
                      show_counters});
  commands.push_back(
      {"set-counter",
       Effect::change,
       "Give a counter a value",
       {port, counter, {"value", Use::required, "Agents show at most what their fields hold"}},
       set_counter});
  commands.push_back({"grow-counter",
                      Effect::change,
                      "Let a counter grow",
                      {port, counter, {"per_second", Use::required, "By how much"}},
                      grow_counter});
  commands.push_back({"traffic",
                      Effect::change,
                      "Move the counters along a route, as a stream of data would",
                      {{"from", Use::required, "A port"},
                       {"to", Use::required, "Another"},
                       {"bytes_per_second", Use::required, "Headers included"},
                       {"packet_size", Use::option, "In bytes", "4096"}},
                      traffic});
  commands.push_back(
      {"link-errors",
       Effect::change,
       "A burst of errors at a port; past its threshold it sends a trap",
       {port,
        {"count", Use::required, "How many"},
        {"kind", Use::option, "physical, buffer-overrun or flow-control", "physical"}},
       link_errors});
}

}  // namespace ibtwin::control
