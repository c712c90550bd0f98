// A live port.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "sim/fabric/counters.hpp"
#include "sim/fabric/fec.hpp"
#include "sim/fabric/packet.hpp"
#include "sim/fabric/settings.hpp"
#include "sim/fabric/table.hpp"
#include "sim/topology/topology.hpp"
#include "sim/wire/port_info.hpp"

namespace ibtwin::fabric {

/// Sixteen lanes of four bits, with SL 0 in the highest.
using SlToVl = std::uint64_t;
inline constexpr SlToVl initial_sl_to_vl = 0x0123'4567'89ab'cde7;
inline constexpr unsigned vl15 = 15;
inline constexpr unsigned vl_arbitration_entries = 8;

struct PortTables {
  [[gnu::noinline]] PortTables();

  Table<PKey> p_keys;
  /// From index 1 on; the port's own GUID is at 0.
  Table<Guid> alias_guids;
  /// On a switch, by the port that a packet came in on; otherwise at 0.
  Table<SlToVl, initial_sl_to_vl> sl_to_vl;
  wire::SmpData low_priority;
  wire::SmpData high_priority;

  bool operator==(const PortTables&) const = default;
};

/// A counter's total when it was last reset. Each attribute that shows it resets by itself.
struct Baseline {
  wire::Attribute attribute{};
  Counter counter{};
  std::uint64_t total = 0;
};

class Port {
 public:
  // A passing SMP touches only the end of the first of these and the start of the last, which are
  // within 64 bytes.
  Counters counters;
  NodeId node{};
  /// Where the cable leads, also while it is unplugged.
  PortId peer = PortId::none;
  PortNumber number{};
  bool plugged = false;
  /// PortInfo. The methods below keep its width and speed fields, since FDR10 has no place there.
  wire::SmpData info;

  Fec fec;
  Guid guid = Guid::none;
  Rates supported;
  /// See topology::Port.
  std::optional<Rate> cable_limit;
  std::vector<Baseline> baselines;
  Settings settings;

  /// What a performance attribute shows of a counter, before its width cuts it off.
  [[nodiscard]] std::uint64_t since_reset(wire::Attribute attribute, Counter counter) const;
  void reset_counter(wire::Attribute attribute, Counter counter);
  /// Every attribute then shows this value, whatever was reset before.
  void force_counter(Counter counter, std::uint64_t value);

  [[nodiscard]] wire::PortState state() const { return info.get(wire::port_info::state); }
  [[nodiscard]] Lid lid() const { return info.get(wire::port_info::lid); }
  /// The bits of a LID that choose among this port's 2^LMC LIDs.
  [[nodiscard]] unsigned path_mask() const { return (1U << info.get(wire::port_info::lmc)) - 1; }
  [[nodiscard]] Lid lid(unsigned path_bits) const {
    return static_cast<Lid>(raw(lid()) | (path_bits & path_mask()));
  }
  [[nodiscard]] bool owns(Lid other) const {
    return is_unicast(other) && ((raw(other) ^ raw(lid())) & ~path_mask()) == 0;
  }

  /// The IsSM bit of the capability mask.
  [[nodiscard]] bool shows_sm() const;
  void show_sm(bool is_sm);

  /// The GUID is none for an empty entry.
  [[nodiscard]] Gid gid(unsigned index) const;
  [[nodiscard]] std::optional<unsigned> gid_index(const Gid& wanted) const;

  void set_supported(Rates rates);
  [[nodiscard]] Rates enabled() const { return enabled_; }
  void set_enabled(Rates rates);
  [[nodiscard]] Rate rate() const { return rate_; }
  void set_rate(Rate rate);

  [[nodiscard]] const PortTables& tables() const;
  PortTables& writable_tables();

 private:
  Rates enabled_;
  Rate rate_;
  // Null while the tables are as they start.
  std::unique_ptr<PortTables> tables_;
};

}  // namespace ibtwin::fabric
