// Every kind of fault, as a plain value that can be compared, saved and made again.
#pragma once

#include <functional>
#include <variant>

#include "sim/arguments/arguments.hpp"
#include "sim/firmware/overrides/rules.hpp"
#include "sim/host/call_faults.hpp"
#include "sim/host/sysfs/sysfs_state.hpp"
#include "sim/host/verbs/limits.hpp"
#include "sim/inspect/names.hpp"

namespace ibtwin::faults {

using fabric::PortId;
using fabric::Time;
using inspect::Names;

struct Context;

/// A fault as the command that makes it. Nodes go by their ids, which nothing can change.
struct Saved {
  std::string_view command;
  Json arguments;
};

/// Each kind of fault has these members, and inherits those that it has no use for.
///
///   Saved save(const Names&) const    The inverse of its Kind's `load`.
///   void apply(Context&)              Puts it in force. If it throws, it has changed nothing.
///   void undo(Context&)               Never throws.
struct Base {
  /// A cable, port or node takes only one fault of this kind at a time. Gives its number.
  [[nodiscard]] static std::optional<std::uint32_t> place() { return std::nullopt; }
  /// Whether a second fault at that place replaces the first. If not, the first stays.
  static constexpr bool replaces = true;

  /// Called when the context's timer expires. The fault ends unless this starts the timer again.
  static void on_timer(Context& /*context*/) {}

  /// Called on a copy for a snapshot. It reduces the copy's count to what is left, and adds to
  /// `state` what the fault must remember.
  static void suspend(Context& /*context*/, Json& /*state*/) {}
  // A restored fabric already shows a fault's effects. A kind whose `apply` would change it again
  // has `void resume(Context&, const Json& state)`, which is then called instead.

  bool operator==(const Base&) const = default;
};

// Cables. A cable is named by the lower of its two ports.

struct Unplug : Base {
  PortId cable{};

  static constexpr bool replaces = false;
  [[nodiscard]] std::uint32_t place() const { return raw(cable); }
  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  void undo(Context& context) const;
  bool operator==(const Unplug&) const = default;
};

struct Flap : Base {
  PortId cable{};
  Time period{};
  /// Includes the period that is under way.
  std::optional<std::uint64_t> count;
  Time period_start{};
  bool is_out = false;

  [[nodiscard]] std::uint32_t place() const { return raw(cable); }
  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context);
  void undo(Context& context) const;
  void on_timer(Context& context);
  void suspend(Context& context, Json& state) const;
  void resume(Context& context, const Json& state);
  bool operator==(const Flap&) const = default;
};

struct Degrade : Base {
  PortId cable{};
  Rate limit;

  [[nodiscard]] std::uint32_t place() const { return raw(cable); }
  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  void undo(Context& context) const;
  void resume(Context& context, const Json& state) const;
  bool operator==(const Degrade&) const = default;
};

// Nodes.

struct PowerOff : Base {
  /// `adapter` is for one that is taken out of its running host.
  enum class Scope : std::uint8_t { node, host, adapter };

  std::vector<NodeId> nodes;
  Scope scope = Scope::node;

  static constexpr bool replaces = false;
  /// A host's name means all its adapters. Any other name means one node.
  static PowerOff named(const std::string& name, const Names& names);
  [[nodiscard]] std::uint32_t place() const { return raw(nodes[0]) * 4 + raw(scope); }
  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  void undo(Context& context) const;
  void suspend(Context& context, Json& state) const;
  void resume(Context& context, const Json& state);
  bool operator==(const PowerOff&) const = default;
};

struct RemoveNode : Base {
  NodeId node{};
  /// Those that it had.
  std::vector<std::pair<PortId, PortId>> cables;

  static constexpr bool replaces = false;
  [[nodiscard]] std::uint32_t place() const { return raw(node); }
  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context);
  void undo(Context& context) const;
  void suspend(Context& context, Json& state) const;
  void resume(Context& context, const Json& state);
  bool operator==(const RemoveNode&) const = default;
};

struct SetGuid : Base {
  NodeId node{};
  Guid guid{};

  [[nodiscard]] std::uint32_t place() const { return raw(node); }
  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  void undo(Context& context) const;
  static void resume(Context& /*context*/, const Json& /*state*/) {}
  bool operator==(const SetGuid&) const = default;
};

struct SetPortGuid : Base {
  PortId port{};
  Guid guid{};

  [[nodiscard]] std::uint32_t place() const { return raw(port); }
  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  void undo(Context& context) const;
  static void resume(Context& /*context*/, const Json& /*state*/) {}
  bool operator==(const SetPortGuid&) const = default;
};

// MADs.

/// drop, delay, duplicate, reorder, silence and respond.
struct OnMads : Base {
  fabric::MadFault rule;

  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  static void undo(Context& context);
  void suspend(Context& context, Json& state);
  void resume(Context& context, const Json& state) const;
  bool operator==(const OnMads&) const = default;
};

struct Omit : Base {
  NodeId node{};
  fabric::Omission omission;

  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  void undo(Context& context) const;
  bool operator==(const Omit&) const = default;
};

/// patch, slow-firmware, take-over and hold.
struct OnFirmware : Base {
  firmware::Rule rule;

  /// A node's firmware has one service time.
  [[nodiscard]] std::optional<std::uint32_t> place() const;
  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  static void undo(Context& context);
  void suspend(Context& context, Json& state);
  bool operator==(const OnFirmware&) const = default;
};

// Counters.

struct SetCounter : Base {
  PortId port{};
  fabric::Counter counter{};
  std::uint64_t value = 0;
  std::uint64_t before = 0;

  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context);
  void undo(Context& context) const;
  void suspend(Context& context, Json& state) const;
  void resume(Context& context, const Json& state);
  bool operator==(const SetCounter&) const = default;
};

/// What the faults that count at a steady rate have in common.
struct Steady : Base {
  /// The fraction that earlier steps have left over.
  double remainder = 0;

  static void apply(Context& context);
  static void undo(Context& /*context*/) {}
  /// The whole units that are due in this step. It starts the timer for the next.
  std::uint64_t step(Context& context, double per_second);
  bool operator==(const Steady&) const = default;
};

struct GrowCounter : Steady {
  PortId port{};
  fabric::Counter counter{};
  double per_second = 0;

  [[nodiscard]] Saved save(const Names& names) const;
  void on_timer(Context& context);
  bool operator==(const GrowCounter&) const = default;
};

struct Traffic : Steady {
  PortId from{};
  PortId to{};
  double bytes_per_second = 0;
  unsigned packet_size = 0;

  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  static void undo(Context& context);
  void on_timer(Context& context);
  bool operator==(const Traffic&) const = default;
};

// Hosts.

/// fail-call, fail-file and fail-verb.
struct FailCall : Base {
  host::CallFaults::Fault rule;

  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context);
  void undo(Context& context) const;
  void suspend(Context& context, Json& state);
  void resume(Context& context, const Json& state) const;
  bool operator==(const FailCall&) const = default;
};

struct LowerLimit : Base {
  NodeId adapter{};
  host::verbs::Limit limit{};
  std::uint64_t value = 0;

  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  static void undo(Context& context);
  bool operator==(const LowerLimit&) const = default;
};

/// An adapter's PCI Express link has trained below what the card can do.
struct DegradePcie : Base {
  NodeId node{};
  topology::PcieLink limit;

  [[nodiscard]] std::uint32_t place() const { return raw(node); }
  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  void undo(Context& context) const;
  bool operator==(const DegradePcie&) const = default;
};

struct SetFile : Base {
  host::ChosenFile chosen;

  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context);
  void undo(Context& context) const;
  void resume(Context& context, const Json& state) const;
  bool operator==(const SetFile&) const = default;
};

struct NoPmaText : Base {
  HostId host{};

  static constexpr bool replaces = false;
  [[nodiscard]] std::uint32_t place() const { return raw(host); }
  [[nodiscard]] Saved save(const Names& names) const;
  void apply(Context& context) const;
  void undo(Context& context) const;
  bool operator==(const NoPmaText&) const = default;
};

using Fault = std::variant<Unplug, Flap, Degrade, PowerOff, RemoveNode, SetGuid, SetPortGuid,
                           OnMads, Omit, OnFirmware, SetCounter, GrowCounter, Traffic, FailCall,
                           LowerLimit, DegradePcie, SetFile, NoPmaText>;

/// A command that makes a fault. Snapshots hold faults in this form too.
struct Kind {
  std::string_view command;
  std::string_view help;
  /// A line for `ctl` that suits the default fabric.
  std::string_view example;
  std::vector<Parameter> parameters;
  /// Throws Error.
  std::function<Fault(const Arguments&, const Names&)> load;
};

using Kinds = std::vector<Kind>;

/// Each is in the file that implements those faults.
Kinds cable_faults();
Kinds node_faults();
Kinds mad_faults();
Kinds firmware_faults();
Kinds counter_faults();
Kinds host_faults();
Kinds sysfs_faults();

const Kinds& all_kinds();
/// Throws Error if the command makes no fault.
const Kind& kind_of(std::string_view command);

Saved save(const Fault& fault, const Names& names);
/// Throws Error.
Fault load(const Saved& saved, const Names& names);

}  // namespace ibtwin::faults
