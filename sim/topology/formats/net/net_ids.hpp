// The ids that a net file defines or mentions, numbered, so that a port line can name a node that
// comes later without keeping its text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/topology/hash_index.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

class NetIds {
 public:
  enum class Number : std::uint32_t {};

  struct Entry {
    std::string id;
    /// Empty until the file defines it.
    std::optional<NodeId> node;
  };

  /// Gives a new id the next number. References to entries do not survive it.
  Number number_of(std::string_view id) {
    if (const auto known = find(id)) return *known;
    const auto number = static_cast<Number>(entries_.size());
    entries_.push_back({.id = std::string(id)});
    index_.insert(id, number);
    return number;
  }

  [[nodiscard]] std::optional<NodeId> node_with(std::string_view id) const {
    const auto number = find(id);
    return number ? (*this)[*number].node : std::nullopt;
  }

  Entry& operator[](Number number) { return entries_[raw(number)]; }
  const Entry& operator[](Number number) const { return entries_[raw(number)]; }

 private:
  [[nodiscard]] std::optional<Number> find(std::string_view id) const {
    return index_.find(id, [&](Number number) { return (*this)[number].id == id; });
  }

  std::vector<Entry> entries_;
  HashIndex<std::string_view, Number> index_;
};

}  // namespace ibtwin::topology
