// How a snapshot spells tables. Files depend on it, so it may only grow.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/topology/topology.hpp"

namespace ibtwin::simulation {

/// Each entry as hexadecimal digits, the highest first.
template <class Entry>
std::string to_digits(std::span<const Entry> entries) {
  std::string digits;
  digits.reserve(entries.size() * sizeof(Entry) * 2);
  for (const Entry entry : entries) {
    for (unsigned shift = sizeof(Entry) * 8; shift > 0; shift -= 4)
      digits += "0123456789abcdef"[static_cast<std::uint64_t>(entry) >> (shift - 4) & 0xfU];
  }
  return digits;
}

template <class Entry>
std::vector<Entry> from_digits(std::string_view digits) {
  constexpr std::size_t width = sizeof(Entry) * 2;
  if (digits.size() % width != 0) throw Error("a table ends within an entry");
  std::vector<Entry> entries(digits.size() / width);
  for (std::size_t at = 0; at < digits.size(); ++at) {
    const char digit = digits[at];
    const bool is_letter = digit >= 'a' && digit <= 'f';
    if (!is_letter && (digit < '0' || digit > '9')) throw Error("a table is not hexadecimal");
    Entry& entry = entries[at / width];
    entry = static_cast<Entry>(static_cast<std::uint64_t>(entry) << 4U |
                               static_cast<unsigned>(is_letter ? digit - 'a' + 10 : digit - '0'));
  }
  return entries;
}

}  // namespace ibtwin::simulation
