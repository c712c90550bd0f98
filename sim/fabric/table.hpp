// A table that takes memory only as far as it has been written.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace ibtwin::fabric {

/// Entries that were never written hold `Blank`.
template <class Entry, Entry Blank = Entry{}>
class Table {
 public:
  Entry operator[](std::size_t index) const {
    return index < entries_.size() ? entries_[index] : Blank;
  }

  void set(std::size_t index, Entry entry) {
    if (index >= entries_.size()) {
      if (entry == Blank) return;
      entries_.resize(index + 1, Blank);
    }
    entries_[index] = entry;
  }

  /// For writing many entries at once.
  std::span<Entry> first(std::size_t count) {
    if (entries_.size() < count) entries_.resize(count, Blank);
    return std::span(entries_).first(count);
  }

  void assign(std::vector<Entry> entries) { entries_ = std::move(entries); }

  /// Saves the slack of doubling where the final size is known.
  void reserve(std::size_t count) { entries_.reserve(count); }
  [[nodiscard]] std::span<const Entry> written() const { return entries_; }
  bool operator==(const Table&) const = default;

 private:
  std::vector<Entry> entries_;
};

}  // namespace ibtwin::fabric
