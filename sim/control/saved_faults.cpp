#include "sim/control/saved_faults.hpp"

#include "sim/control/cabling.hpp"
#include "sim/control/fault_list.hpp"
#include "sim/simulation/snapshot.hpp"
#include "sim/transport/session.hpp"

namespace ibtwin::control {
namespace {

Json call_unnoted(Control& control, const std::string& name, const Json& arguments) {
  const Command& command = find_command(name);
  return command.run(control, Arguments(command, arguments));
}

/// A file must not run any other command: some write files or start programs.
bool makes_fault(const std::string& command) {
  static const std::set<std::string> makers{
      "unplug",   "flap",           "degrade",       "power-off", "remove-adapter", "remove-node",
      "set-guid", "duplicate-guid", "set-port-guid", "drop",      "delay",          "duplicate",
      "reorder",  "silence",        "respond",       "omit",      "set-counter",    "grow-counter",
      "traffic",  "fail-call",      "fail-file"};
  return makers.contains(command);
}

/// How many more times the fault may strike, if it counts that.
std::optional<std::uint64_t> strikes_left(Control& control, unsigned id) {
  if (const fabric::MadFault* fault = control.fabric.faults().find(id)) {
    const bool lacks_cable = fault->link != fabric::PortId::none &&
                             control.fabric[fault->link].peer == fabric::PortId::none;
    return lacks_cable ? 0 : fault->max_hits - fault->hits;
  }
  for (std::uint32_t host = 0; host < control.simulation.hosts.size(); ++host) {
    if (const auto left = control.simulation.kernel.call_faults().remaining(HostId{host}, id))
      return left;
  }
  return std::nullopt;
}

/// Its count includes the period that is under way.
void describe_flap(Json& saved, const Arguments& arguments, fabric::Time age) {
  const fabric::Time period = arguments.duration("period") / 2 * 2;
  if (arguments.has("count"))
    saved["arguments"]["count"] =
        arguments.integer("count") - static_cast<std::uint64_t>(age / period);
  saved["phase_ns"] = (age % period).count();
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
  const Arguments arguments(find_command(fault.command), fault.arguments);
  Json saved{{"id", id}, {"verb", fault.command}, {"arguments", fault.arguments}};
  if (fault.key.starts_with("Error ")) saved["key"] = fault.key;
  if (const auto left = strikes_left(control, id); left && arguments.has("count"))
    saved["arguments"]["count"] = *left;
  if (fault.command == "flap")
    describe_flap(saved, arguments, control.fabric.clock().now() - fault.made);
  if (fault.command == "set-counter") saved["before"] = value_after_undo(control, fault, arguments);
  if (fault.command == "remove-node")
    saved["cables"] =
        control.part<Cabling>().removed_cables[control.names.node(arguments.text("node"))];
  return saved;
}

/// Plays the rest of a flap's period, out for its first half, and then hands over to the command.
class ResumedFlap final : public fabric::Timer {
 public:
  static void add(Control& control, const Arguments& arguments, fabric::Time phase) {
    const auto flap = std::make_shared<ResumedFlap>(control, arguments);
    phase = std::clamp(phase, {}, 2 * flap->half_);
    flap->is_out_ = phase < flap->half_;
    if (flap->is_out_) control.part<Cabling>().pull(flap->cable_);
    flap->start((flap->is_out_ ? 1 : 2) * flap->half_ - phase);
    FaultList& faults = control.part<FaultList>();
    faults.add(
        arguments, [flap] { flap->plug(); }, fault_key("flap", flap->cable_));
    faults.at(flap->id_).made -= phase;
  }

  ResumedFlap(Control& control, const Arguments& arguments)
      : Timer(control.fabric.clock()),
        control_(control),
        id_(control.part<FaultList>().next_id()),
        cable_(control.part<Cabling>().cable_of(control.names.cabled_port(arguments.text("port")))),
        half_(arguments.duration("period", 0.001) / 2),
        rest_(arguments.given()) {
    if (arguments.has("count")) rest_["count"] = arguments.integer("count", 1) - 1;
  }

 private:
  void plug() {
    if (std::exchange(is_out_, false)) control_.part<Cabling>().push(cable_);
  }

  void on_expiry() override {
    const bool is_last = rest_.value("count", Json()) == 0;
    const bool was_out = is_out_;
    plug();
    if (was_out && !is_last) return start(half_);
    FaultList& faults = control_.part<FaultList>();
    // The fault owns this timer.
    const auto keeps_alive = faults.at(id_).undo;
    faults.forget(id_);
    try {
      if (!is_last) faults.add_as(id_, [&] { call_unnoted(control_, "flap", rest_); });
    } catch (const Error& error) {
      control_.note(fmt::format("a flap has ended: {}", error.what()));
    }
  }

  Control& control_;
  unsigned id_;
  fabric::PortId cable_;
  fabric::Time half_;
  /// The command's arguments for the periods after this one.
  Json rest_;
  bool is_out_ = false;
};

/// The command would take the cables that the node has now, and its undo forget those that it had.
void resume_removal(Control& control, const Arguments& arguments, const Json& cables) {
  fabric::Fabric& fabric = control.fabric;
  Cabling& cabling = control.part<Cabling>();
  const NodeId node = control.names.node(arguments.text("node"));
  const fabric::Node& last = fabric[static_cast<NodeId>(fabric.node_count() - 1)];
  for (const auto& [port, peer] : cables.get_to(cabling.removed_cables[node])) {
    if (std::max(port, peer) > last.port(port_number(last.port_count)))
      throw Error("one of its cables leads to no port");
  }
  cabling.cut_power(node);
  cabling.removed.insert(node);
  const auto undo = [&cabling, &fabric, node] {
    for (const auto& [port, peer] : cabling.removed_cables[node]) {
      if (fabric[port].peer == fabric::PortId::none && fabric[peer].peer == fabric::PortId::none)
        cabling.connect(port, peer);
    }
    cabling.removed.erase(node);
    cabling.restore_power(node);
  };
  control.part<FaultList>().add(arguments, undo, fault_key("remove", node));
}

void remake_fault(Control& control, const Json& saved) {
  const std::string command = saved.at("verb");
  if (!makes_fault(command)) throw Error("it is no fault that a snapshot can hold");
  const unsigned id = saved.at("id");
  const Json& arguments = saved.at("arguments");
  FaultList& faults = control.part<FaultList>();
  if (id < faults.next_id()) throw Error("its number is out of order");
  if (saved.contains("before")) {
    Json earlier = arguments;
    earlier["value"] = saved["before"];
    faults.add_as(id, [&] { call_unnoted(control, command, earlier); });
  }
  faults.add_as(id, [&] {
    if (saved.contains("phase_ns")) {
      ResumedFlap::add(control, Arguments(find_command("flap"), arguments),
                       fabric::Time(saved["phase_ns"].get<long>()));
    } else if (command == "remove-node") {
      resume_removal(control, Arguments(find_command(command), arguments), saved.at("cables"));
    } else {
      call_unnoted(control, command, arguments);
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
    if (strikes_left(control, id) == 0U || !makes_fault(fault.command)) {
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
  const MutedFirmware muted(control.fabric);
  for (const Json& saved : list) {
    try {
      remake_fault(control, saved);
    } catch (const std::exception& error) {
      throw Error(fmt::format("the snapshot's fault {} cannot be made again: {}", to_text(saved),
                              error.what()));
    }
  }
  simulation::restore_snapshot(control.fabric, control.simulation.topology);
}

}  // namespace ibtwin::control
