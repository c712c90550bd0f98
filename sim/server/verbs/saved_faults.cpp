#include "ibtwin/server/verbs/saved_faults.hpp"

#include "ibtwin/inspect/snapshot.hpp"
#include "ibtwin/server/session.hpp"
#include "ibtwin/server/verbs/fault_list.hpp"
#include "ibtwin/server/verbs/plant.hpp"

namespace ibtwin::server {
namespace {

Json call_unnoted(Control& control, const std::string& name, const Json& arguments) {
  const Verb& verb = find_verb(name);
  return verb.run(control, Arguments(verb, arguments));
}

/// A file must not run any other verb: some write files or start programs.
bool makes_fault(const std::string& verb) {
  static const std::set<std::string> makers{
      "unplug",   "flap",           "degrade",       "power-off", "remove-adapter", "remove-node",
      "set-guid", "duplicate-guid", "set-port-guid", "drop",      "delay",          "duplicate",
      "reorder",  "silence",        "respond",       "omit",      "set-counter",    "grow-counter",
      "traffic",  "fail-call",      "fail-file"};
  return makers.contains(verb);
}

/// How many more times the fault may strike, if it counts that.
std::optional<std::uint64_t> strikes_left(Control& control, unsigned id) {
  if (const fabric::MadFault* fault = control.fabric.faults().find(id)) {
    const bool lacks_cable = fault->link != fabric::PortId::none &&
                             control.fabric[fault->link].peer == fabric::PortId::none;
    return lacks_cable ? 0 : fault->max_hits - fault->hits;
  }
  const auto& on_calls = control.sessions.faults().by_id;
  return on_calls.contains(id) ? std::optional(on_calls.at(id).remaining) : std::nullopt;
}

/// A flapping cable is out for the first half of each period.
void describe_flap(Json& saved, const Arguments& arguments, fabric::Time age) {
  const fabric::Time half = arguments.duration("period") / 2;
  const auto halves = static_cast<std::uint64_t>(age / half);
  if (arguments.has("count")) saved["arguments"]["count"] = arguments.integer("count") - halves / 2;
  if (halves % 2 == 1) saved["plugged_for_ns"] = (age % half).count();
}

/// Only the undo knows it, so this tries the undo out.
std::uint64_t value_after_undo(Control& control, const FaultList::Fault& fault,
                               const Arguments& arguments) {
  fabric::Port& port = control.fabric[control.names.port(arguments.text("port"))];
  const auto kept = std::pair(port.counters, port.baselines);
  fault.undo();
  const Json totals = call_unnoted(control, "counters", {{"port", arguments.text("port")}});
  std::tie(port.counters, port.baselines) = kept;
  Arguments::Choices by_name;
  for (const auto& total : totals.items()) by_name.emplace_back(total.key(), total.value());
  return arguments.choice("counter", by_name);
}

Json describe_fault(Control& control, unsigned id, const FaultList::Fault& fault) {
  const Arguments arguments(find_verb(fault.verb), fault.arguments);
  Json saved{{"id", id}, {"verb", fault.verb}, {"arguments", fault.arguments}};
  if (fault.key.starts_with("Error ")) saved["key"] = fault.key;
  if (const auto left = strikes_left(control, id); left && arguments.has("count"))
    saved["arguments"]["count"] = *left;
  if (fault.verb == "flap")
    describe_flap(saved, arguments, control.fabric.clock().now() - fault.made);
  if (fault.verb == "set-counter") saved["before"] = value_after_undo(control, fault, arguments);
  if (fault.verb == "remove-node")
    saved["cables"] =
        control.part<Plant>().removed_cables[control.names.node(arguments.text("node"))];
  return saved;
}

/// Stands in for a flap whose cable was plugged, since the verb begins by pulling it.
class PausedFlap final : public fabric::Timer {
 public:
  static void add(Control& control, const Arguments& arguments, fabric::Time plugged_for) {
    const auto pause = std::make_shared<PausedFlap>(control, arguments.given());
    const fabric::Time half = arguments.duration("period", 0.001) / 2;
    const auto cable =
        control.part<Plant>().cable_of(control.names.cabled_port(arguments.text("port")));
    if (arguments.has("count")) pause->arguments_["count"] = arguments.integer("count", 2) - 1;
    plugged_for = std::clamp(plugged_for, {}, half);
    FaultList& faults = control.part<FaultList>();
    faults.add(
        arguments, [pause] { pause->stop(); }, fault_key("flap", cable));
    faults.at(pause->id_).made -= half + plugged_for;
    pause->start(half - plugged_for);
  }

  PausedFlap(Control& control, Json arguments)
      : Timer(control.fabric.clock()),
        control_(control),
        id_(control.part<FaultList>().next_id()),
        arguments_(std::move(arguments)) {}

 private:
  void on_expiry() override {
    FaultList& faults = control_.part<FaultList>();
    // The fault owns this timer.
    const auto keeps_alive = faults.at(id_).undo;
    faults.forget(id_);
    try {
      faults.add_as(id_, [&] { call_unnoted(control_, "flap", arguments_); });
    } catch (const Error& error) {
      control_.note(fmt::format("a flap has ended: {}", error.what()));
    }
  }

  Control& control_;
  unsigned id_;
  Json arguments_;
};

/// So that the node's removal can take them away again, and its undo bring them back.
void lay_removed_cables(Control& control, const Json& cables) {
  fabric::Fabric& fabric = control.fabric;
  const fabric::Node& last = fabric[static_cast<NodeId>(fabric.node_count() - 1)];
  const auto is_free = [&](fabric::PortId id) {
    return id <= last.port(port_number(last.port_count)) && fabric[id].peer == fabric::PortId::none;
  };
  for (const std::pair<fabric::PortId, fabric::PortId> cable : cables) {
    if (is_free(cable.first) && is_free(cable.second))
      control.part<Plant>().connect(cable.first, cable.second);
  }
}

void remake_fault(Control& control, const Json& saved) {
  const std::string verb = saved.at("verb");
  if (!makes_fault(verb)) throw Error("it is no fault that a snapshot can hold");
  const unsigned id = saved.at("id");
  const Json& arguments = saved.at("arguments");
  FaultList& faults = control.part<FaultList>();
  if (id < faults.next_id()) throw Error("its number is out of order");
  if (saved.contains("before")) {
    Json earlier = arguments;
    earlier["value"] = saved["before"];
    faults.add_as(id, [&] { call_unnoted(control, verb, earlier); });
  }
  if (saved.contains("cables")) lay_removed_cables(control, saved["cables"]);
  faults.add_as(id, [&] {
    if (saved.contains("plugged_for_ns")) {
      PausedFlap::add(control, Arguments(find_verb("flap"), arguments),
                      fabric::Time(saved["plugged_for_ns"].get<long>()));
    } else {
      call_unnoted(control, verb, arguments);
    }
  });
  if (saved.contains("key")) faults.at(id).key = saved["key"];
}

/// While it lives, no node sends a trap.
class MutedFirmware final : public fabric::Firmware {
 public:
  explicit MutedFirmware(fabric::Fabric& fabric) : fabric_(fabric), real_(fabric.firmware()) {
    fabric_.attach(*this);
  }
  MutedFirmware(const MutedFirmware&) = delete;
  MutedFirmware& operator=(const MutedFirmware&) = delete;
  ~MutedFirmware() override { fabric_.attach(real_); }

  Verdict process(fabric::Arrival& arrival) override { return real_.process(arrival); }
  void report(const fabric::Incident& /*incident*/) override {}

 private:
  fabric::Fabric& fabric_;
  fabric::Firmware& real_;
};

}  // namespace

SavedFaults save_faults(Control& control) {
  SavedFaults saved;
  Json list = Json::array();
  for (const auto& [id, fault] : control.part<FaultList>().all()) {
    if (strikes_left(control, id) == 0U || !makes_fault(fault.verb)) {
      saved.left_out.push_back(id);
    } else {
      list.push_back(describe_fault(control, id, fault));
    }
  }
  saved.text = to_text(list);
  return saved;
}

void restore_faults(Control& control, const std::string& text) {
  const Json list = Json::parse(text);
  if (list.empty()) return;
  // Laying a removed node's cables may change the rates, which the checksum covers.
  const topology::Topology as_saved = control.simulation.topology;
  const MutedFirmware muted(control.fabric);
  for (const Json& saved : list) {
    try {
      remake_fault(control, saved);
    } catch (const std::exception& error) {
      throw Error(fmt::format("the snapshot's fault {} cannot be made again: {}", to_text(saved),
                              error.what()));
    }
  }
  inspect::restore_snapshot(control.fabric, as_saved);
}

}  // namespace ibtwin::server
