#include "sim/control/cabling.hpp"
#include "sim/control/fault_list.hpp"

namespace ibtwin::control {
namespace {

using fabric::PortId;

PortId named_cable(Control& control, const Arguments& arguments) {
  return control.part<Cabling>().cable_of(control.names.cabled_port(arguments.text("port")));
}

Json unplug(Control& control, const Arguments& arguments) {
  const PortId cable = named_cable(control, arguments);
  FaultList& faults = control.part<FaultList>();
  const std::string key = fault_key("unplug", cable);
  if (Json earlier = faults.find(key); !earlier.is_null()) return earlier;
  Cabling& cabling = control.part<Cabling>();
  cabling.pull(cable);
  return faults.add(
      arguments, [&cabling, cable] { cabling.push(cable); }, key);
}

Json plug(Control& control, const Arguments& arguments) {
  const PortId cable = named_cable(control, arguments);
  for (const char* kind : {"unplug", "flap"})
    control.part<FaultList>().undo(fault_key(kind, cable));
  return {};
}

class Flapper final : public fabric::Timer {
 public:
  Flapper(Control& control, PortId cable, fabric::Time period, std::uint64_t count)
      : Timer(control.fabric.clock()),
        control_(control),
        id_(control.part<FaultList>().next_id()),
        cable_(cable),
        half_period_(period / 2),
        remaining_(count) {}

  void toggle() {
    is_out_ = !is_out_;
    if (is_out_) {
      control_.part<Cabling>().pull(cable_);
    } else {
      control_.part<Cabling>().push(cable_);
      if (--remaining_ == 0) return control_.part<FaultList>().forget(id_);
    }
    start(half_period_);
  }

  void end() {
    if (is_out_) control_.part<Cabling>().push(cable_);
  }

 private:
  void on_expiry() override { toggle(); }

  Control& control_;
  unsigned id_;
  PortId cable_;
  fabric::Time half_period_;
  std::uint64_t remaining_;
  bool is_out_ = false;
};

Json flap(Control& control, const Arguments& arguments) {
  const PortId cable = named_cable(control, arguments);
  const fabric::Time period = arguments.duration("period", 0.001);
  const std::uint64_t count = arguments.has("count") ? arguments.integer("count", 1) : UINT64_MAX;
  FaultList& faults = control.part<FaultList>();
  const std::string key = fault_key("flap", cable);
  faults.undo(key);
  const auto flapper = std::make_shared<Flapper>(control, cable, period, count);
  flapper->toggle();
  return faults.add(
      arguments, [flapper] { flapper->end(); }, key);
}

Rate limit_of(const Arguments& arguments) {
  if (!arguments.has("width") && !arguments.has("speed"))
    throw Error("degrade needs a width, a speed or both");
  Rate limit{.width = Width::x12, .speed = Speed::xdr};
  Arguments::Choices speeds;
  for (unsigned index = 0; index <= raw(Speed::xdr); ++index)
    speeds.emplace_back(name(static_cast<Speed>(index)), index);
  if (arguments.has("speed")) limit.speed = static_cast<Speed>(arguments.choice("speed", speeds));
  static const Arguments::Choices widths{{"1", 0},  {"2", 1},  {"4", 2},  {"8", 3},  {"12", 4},
                                         {"1x", 0}, {"2x", 1}, {"4x", 2}, {"8x", 3}, {"12x", 4}};
  if (arguments.has("width")) limit.width = static_cast<Width>(arguments.choice("width", widths));
  return limit;
}

Json degrade(Control& control, const Arguments& arguments) {
  const PortId cable = named_cable(control, arguments);
  const Rate limit = limit_of(arguments);
  FaultList& faults = control.part<FaultList>();
  const std::string key = fault_key("degrade", cable);
  faults.undo(key);
  control.fabric.faults().rate_limits()[cable] = limit;
  control.part<Cabling>().bounce(cable);
  const auto undo = [&control, cable] {
    control.fabric.faults().rate_limits().erase(cable);
    control.part<Cabling>().bounce(cable);
  };
  return faults.add(arguments, undo, key);
}

Json repair(Control& control, const Arguments& arguments) {
  control.part<FaultList>().undo(fault_key("degrade", named_cable(control, arguments)));
  return {};
}

Json connect_ports(Control& control, const Arguments& arguments) {
  for (const char* end : {"port", "other"}) {
    const NodeId node = control.fabric[control.names.port(arguments.text(end))].node;
    if (control.part<Cabling>().removed.contains(node))
      arguments.refuse(end, "on a node that has not been removed");
  }
  control.part<Cabling>().connect(control.names.port(arguments.text("port")),
                                  control.names.port(arguments.text("other")));
  return {};
}

Json disconnect_port(Control& control, const Arguments& arguments) {
  control.part<Cabling>().disconnect(named_cable(control, arguments));
  return {};
}

}  // namespace

void add_cable_commands(Commands& commands) {
  const Parameter port{"port", Use::required, "Either end of the cable"};
  commands.push_back({"unplug", Effect::change, "Pull a cable", {port}, unplug});
  commands.push_back(
      {"plug", Effect::change, "Put a cable back, or stop its flapping", {port}, plug});
  commands.push_back({"flap",
                      Effect::change,
                      "Pull a cable and put it back, again and again",
                      {port,
                       {"count", Use::option, "How often; without it, until undone"},
                       {"period", Use::option, "Seconds for one down and up", "1"}},
                      flap});
  commands.push_back({"degrade",
                      Effect::change,
                      "Retrain a link at a lower width or speed than its ports enable",
                      {port,
                       {"width", Use::option, "At most this many lanes"},
                       {"speed", Use::option, "At most this speed, such as QDR"}},
                      degrade});
  commands.push_back(
      {"repair", Effect::change, "Give a degraded link its full rate back", {port}, repair});
  commands.push_back(
      {"connect",
       Effect::change,
       "Lay a new cable between two free ports",
       {{"port", Use::required, "One end"}, {"other", Use::required, "The other end"}},
       connect_ports});
  commands.push_back({"disconnect",
                      Effect::change,
                      "Take a cable away, so that its ports are free",
                      {port},
                      disconnect_port});
}

}  // namespace ibtwin::control
