// Finds nodes or hosts by a name or GUID that they hold themselves.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

namespace ibtwin::topology {

/// One array with neither keys nor pointers, so the index of a large fabric stays in the
/// processor's cache. Those of std::unordered_map do not, and Boost has unordered_flat_map only
/// from version 1.81.
template <class Key, class Id>
class HashIndex {
 public:
  void reserve(std::size_t count) {
    if (2 * count <= slots_.size()) return;
    const std::vector<Slot> old =
        std::exchange(slots_, std::vector<Slot>(std::bit_ceil(2 * count)));
    for (const Slot slot : old) {
      if (slot.hash != 0) place(slot);
    }
  }

  /// The key must be new. Many ids under one key would make every search slow.
  void insert(Key key, Id id) {
    reserve(++size_);
    place({hash_of(key), id});
  }

  /// `has_key` tells the wanted id from those whose keys only have the same hash.
  template <class Predicate>
  [[nodiscard]] std::optional<Id> find(Key key, Predicate has_key) const {
    const std::uint32_t hash = hash_of(key);
    for (std::size_t at = first_slot(hash); slots_[at].hash != 0; at = next_slot(at)) {
      if (slots_[at].hash == hash && has_key(slots_[at].id)) return slots_[at].id;
    }
    return std::nullopt;
  }

 private:
  struct Slot {
    /// 0 while the slot is free.
    std::uint32_t hash = 0;
    Id id{};
  };

  static std::uint32_t hash_of(Key key) {
    // A number is its own standard hash, and GUIDs come in runs. Multiplying spreads them out.
    constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
    return std::max<std::uint32_t>(std::hash<Key>()(key) * golden_ratio >> 32U, 1);
  }

  [[nodiscard]] std::size_t first_slot(std::uint32_t hash) const {
    return hash * slots_.size() >> 32U;
  }
  [[nodiscard]] std::size_t next_slot(std::size_t at) const {
    return (at + 1) & (slots_.size() - 1);
  }

  void place(Slot slot) {
    std::size_t at = first_slot(slot.hash);
    while (slots_[at].hash != 0) at = next_slot(at);
    slots_[at] = slot;
  }

  /// A power of two of them, of which at least half are free.
  std::vector<Slot> slots_ = std::vector<Slot>(2);
  std::size_t size_ = 0;
};

}  // namespace ibtwin::topology
