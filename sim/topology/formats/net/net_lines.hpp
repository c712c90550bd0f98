// The node and port lines of a net file, each read by itself. A dump has the same grammar.
#pragma once

#include <optional>
#include <string_view>

#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

struct Address {
  std::optional<Lid> lid;
  std::optional<unsigned> lmc;
};

/// `Switch 36 "id" # "description" enhanced port 0 lid 1 lmc 0`
struct NodeLine {
  unsigned port_count = 0;
  std::string_view id;
  std::optional<std::string_view> description;
  bool enhanced_port0 = false;
  Address address;
};

/// The enabled widths and speeds, as PortInfo's masks.
struct RateOptions {
  unsigned width = 2;
  unsigned speed = 1;
  unsigned extended_speed = 0;

  /// Reads the value of option `w`, `s` or `e`.
  void read(char option, Cursor& value);
  [[nodiscard]] Rates rates() const;
};

/// `[1](guid) "peer"[2](guid) w=2 # lid 5 lmc 0 "description" lid 1 4xEDR`
struct PortLine {
  PortNumber number{};
  std::optional<Guid> guid;
  std::string_view peer;
  PortNumber peer_port{1};
  std::optional<Guid> peer_guid;
  Address address;
  Rates enabled;
  enum class Stated : std::uint8_t { no_rate, rate, unknown_rate } stated = Stated::no_rate;
  /// `v=` of `ibnetdiscover -f`, or 0.
  unsigned vl_cap = 0;
};

/// `N]`
PortNumber read_port_number(Cursor& cursor);
/// The cursor stands after the keyword.
NodeLine read_node_line(Cursor cursor);
PortLine read_port_line(Cursor cursor, RateOptions defaults);

}  // namespace ibtwin::topology
