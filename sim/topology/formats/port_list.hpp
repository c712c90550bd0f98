// Formats that list ports and never say which make up a node: `ibnetdiscover -p`, iblinkinfo and
// ibdiagnet's net_dump.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>

#include "sim/topology/formats/reading.hpp"

namespace ibtwin::topology {

struct ListedPort {
  /// A switch's ports all show that of port 0. None if the line does not show it.
  Guid guid = Guid::none;
  Lid lid = Lid::none;
  PortNumber number{};
  std::string_view description;
  /// What the file calls the port, if that is no plain number. A peer's `number` then comes from
  /// the row that has the same label, or else from the label itself.
  std::string_view label;
};

struct PortRow {
  Place place;
  /// If empty, a GUID with several ports is a switch, and any other an adapter.
  std::optional<NodeType> type;
  ListedPort own;
  std::optional<ListedPort> peer;
  std::optional<Rate> rate;
  /// What both ends could do, if the line says that it is more.
  std::optional<Rate> could_be;
};

/// Whether a format has rows for adapters. Where a list has none, each peer that it lacks is one.
enum class AdapterRows : std::uint8_t { always, mostly, never };

Topology assemble(std::deque<PortRow> rows, AdapterRows adapters, std::string_view file_name,
                  const ReadOptions& options);

}  // namespace ibtwin::topology
