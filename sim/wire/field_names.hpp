// The fields of attributes, by the names that smpquery and perfquery print.
#pragma once

#include <span>
#include <string_view>

#include "sim/wire/mad.hpp"

namespace ibtwin::wire {

/// The part of a MAD that holds its attribute, which depends on its class.
std::span<std::uint8_t> attribute_data(Mad& one);
std::span<const std::uint8_t> attribute_data(const Mad& one);

/// Any run of bits, counted from the start of an attribute. Up to 64 are a number, and more a text.
struct DataField {
  unsigned bit = 0;
  unsigned width = 0;

  [[nodiscard]] bool is_text() const { return width > 64; }
  [[nodiscard]] bool fits(std::span<const std::uint8_t> data) const {
    return bit + width <= data.size() * 8;
  }
  /// It must fit the data. A text ends at its first zero, and is padded with zeros.
  [[nodiscard]] std::uint64_t number_in(std::span<const std::uint8_t> data) const;
  [[nodiscard]] std::string_view text_in(std::span<const std::uint8_t> data) const;
  void write(std::span<std::uint8_t> data, std::uint64_t number) const;
  void write(std::span<std::uint8_t> data, std::string_view text) const;

  bool operator==(const DataField&) const = default;
};

struct NamedField {
  std::string_view name;
  Bits place;
};

/// Without the counters, whose places depend on the device. Empty for an attribute without names.
std::span<const NamedField> field_names(MgmtClass kind, Attribute attribute);

}  // namespace ibtwin::wire
