// Formats that list ports and never say which make up a node: `ibnetdiscover -p` and iblinkinfo.
#pragma once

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
};

struct PortRow {
  Place place;
  /// If empty, a GUID with several ports is a switch, and any other an adapter.
  std::optional<NodeType> type;
  ListedPort own;
  std::optional<ListedPort> peer;
  std::optional<Rate> rate;
};

/// With `may_lack_adapters`, a list without any adapter gets one for each peer that it lacks.
Topology assemble(std::deque<PortRow> rows, bool may_lack_adapters, std::string_view file_name,
                  const ReadOptions& options);

}  // namespace ibtwin::topology
