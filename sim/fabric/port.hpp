// A live port.
#pragma once

#include <algorithm>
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
inline constexpr unsigned vl15 = 15;
inline constexpr unsigned vl_arbitration_entries = 8;

/// The codes from 1 on mean 1, 2, 4, 8 and 15 lanes.
constexpr unsigned lanes_in(wire::VlCount count) {
  return std::min(1U << (std::max<unsigned>(raw(count), 1) - 1), vl15);
}

/// Until an SM programs a table, the SLs take turns on the lanes that are operational.
constexpr SlToVl initial_sl_to_vl(unsigned lanes) {
  constexpr SlToVl in_each_sl = 0x1111'1111'1111'1111;
  return lanes == vl15 ? 0x0123'4567'89ab'cde7 : 0x0123'4567'89ab'cdef & (in_each_sl * (lanes - 1));
}

struct PortTables {
  [[gnu::noinline]] PortTables();

  Table<PKey> p_keys;
  /// From index 1 on; the port's own GUID is at 0.
  Table<Guid> alias_guids;
  /// On a switch, by the port that a packet came in on; otherwise at 0. It ends with the last
  /// one that was programmed, so go through Port's methods.
  Table<SlToVl> sl_to_vl;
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
  /// See topology::Features::blank_base_port0.
  bool reports_no_link = false;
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
  /// None until it has one, whether PortInfo has 0 or 0xffff for that.
  [[nodiscard]] Lid lid() const {
    const Lid stated = info.get(wire::port_info::lid);
    return stated == Lid::permissive ? Lid::none : stated;
  }
  /// The bits of a LID that choose among this port's 2^LMC LIDs.
  [[nodiscard]] unsigned path_mask() const { return (1U << info.get(wire::port_info::lmc)) - 1; }
  [[nodiscard]] Lid lid(unsigned path_bits) const {
    return static_cast<Lid>(raw(lid()) | (path_bits & path_mask()));
  }
  [[nodiscard]] bool owns(Lid other) const {
    const Lid own = info.get(wire::port_info::lid);
    return is_unicast(other) && ((raw(other) ^ raw(own)) & ~path_mask()) == 0;
  }

  /// PortInfo as a Get finds it.
  [[nodiscard]] wire::SmpData reported_info() const {
    return reports_no_link ? info_without_link() : info;
  }
  [[nodiscard]] bool advertises(std::uint32_t capability) const {
    return (info.get(wire::port_info::capability_mask) & capability) != 0;
  }

  [[nodiscard]] unsigned data_lanes() const {
    return lanes_in(info.get(wire::port_info::operational_vls));
  }
  /// For packets that came into a switch by `entry`. Other nodes have only entry 0.
  [[nodiscard]] SlToVl sl_to_vl(PortNumber entry) const {
    const std::span<const SlToVl> programmed = tables().sl_to_vl.written();
    return raw(entry) < programmed.size() ? programmed[raw(entry)] : initial_sl_to_vl(data_lanes());
  }
  void set_sl_to_vl(PortNumber entry, SlToVl mapping);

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
  [[nodiscard]] wire::SmpData info_without_link() const;

  Rates enabled_;
  Rate rate_;
  // Null while the tables are as they start.
  std::unique_ptr<PortTables> tables_;
};

}  // namespace ibtwin::fabric
