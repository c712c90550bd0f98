// What managers have written to a port's agents, other than to the SMA.
#pragma once

#include <algorithm>
#include <vector>

#include "sim/wire/mad.hpp"

namespace ibtwin::fabric {

/// Congestion settings, vendor settings and sampling, each kept in its attribute's own layout.
/// Few ports have any. A switch keeps those that concern all of it at port 0.
struct Settings {
  using Data = wire::Block<192>;

  struct Key {
    wire::MgmtClass mgmt_class{};
    wire::Attribute attribute{};
    /// The block or address, for an attribute that has several.
    std::uint32_t index = 0;

    bool operator==(const Key&) const = default;
  };

  struct Entry {
    Key key;
    Data data;
  };

  /// All zero if it was never written.
  [[nodiscard]] Data get(const Key& key) const {
    const auto found = std::ranges::find(entries, key, &Entry::key);
    return found == entries.end() ? Data{} : found->data;
  }

  void set(const Key& key, const Data& data) {
    std::erase_if(entries, [&](const Entry& entry) { return entry.key == key; });
    if (data != Data{}) entries.push_back({key, data});
  }

  std::vector<Entry> entries;
};

}  // namespace ibtwin::fabric
