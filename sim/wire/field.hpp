// Big-endian bit fields, counted from the first bit on the wire as the IBA's tables count them.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

namespace ibtwin::wire {

/// A field's place without its type, for tables of fields. It spans at most eight bytes.
struct Bits {
  unsigned bit = 0;
  unsigned width = 0;

  [[nodiscard]] constexpr std::uint64_t max() const { return ~std::uint64_t{0} >> (64 - width); }
};

template <class T>
struct Field {
  unsigned bit = 0;
  unsigned width = 0;

  // NOLINTNEXTLINE(google-explicit-constructor): lets one table list fields of several types.
  constexpr operator Bits() const { return {.bit = bit, .width = width}; }

  /// The same field in a later element of a packed array.
  constexpr Field operator[](unsigned index) const {
    return {.bit = bit + index * width, .width = width};
  }
};

/// Bytes as they cross a link: a MAD, or an attribute inside one. The accessors must be inlined,
/// since only then does a constant field shrink to a load and a shift.
template <std::size_t Size>
struct Block {
  static constexpr std::size_t size = Size;
  std::array<std::uint8_t, Size> bytes{};

  static Block from(std::span<const std::uint8_t, Size> source) {
    Block block;
    std::memcpy(block.bytes.data(), source.data(), Size);
    return block;
  }

  bool operator==(const Block&) const = default;

  [[nodiscard, gnu::always_inline]] constexpr std::uint64_t get_bits(Bits field) const {
    return (load(field) >> padding(field)) & field.max();
  }

  [[gnu::always_inline]] constexpr void set_bits(Bits field, std::uint64_t value) {
    const std::uint64_t mask = field.max() << padding(field);
    std::uint64_t word = (load(field) & ~mask) | ((value << padding(field)) & mask);
    for (unsigned index = span(field); index-- > 0; word >>= 8U) {
      bytes[field.bit / 8 + index] = static_cast<std::uint8_t>(word);
    }
  }

  template <class T>
  [[nodiscard, gnu::always_inline]] constexpr T get(Field<T> field) const {
    return static_cast<T>(get_bits(field));
  }

  template <class T>
  [[gnu::always_inline]] constexpr void set(Field<T> field, std::type_identity_t<T> value) {
    set_bits(field, static_cast<std::uint64_t>(value));
  }

  [[gnu::always_inline]] constexpr void copy(Bits field, const Block& source) {
    set_bits(field, source.get_bits(field));
  }

  template <class Part>
  [[nodiscard]] constexpr Part part(std::size_t offset) const {
    assert(offset + Part::size <= Size);
    Part result;
    std::copy_n(bytes.begin() + offset, Part::size, result.bytes.begin());
    return result;
  }

  template <std::size_t PartSize>
  constexpr void put(std::size_t offset, const Block<PartSize>& part) {
    assert(offset + PartSize <= Size);
    std::copy_n(part.bytes.begin(), PartSize, bytes.begin() + offset);
  }

 private:
  // In this form both are constants even for an element of an array, whose index is not.
  static constexpr unsigned span(Bits field) { return (field.bit % 8 + field.width + 7) / 8; }
  static constexpr unsigned padding(Bits field) {
    return span(field) * 8 - field.bit % 8 - field.width;
  }

  [[nodiscard, gnu::always_inline]] constexpr std::uint64_t load(Bits field) const {
    assert(field.bit / 8 + span(field) <= Size && span(field) <= 8);
    std::uint64_t word = 0;
    for (unsigned index = 0; index < span(field); ++index) {
      word = word << 8U | bytes[field.bit / 8 + index];
    }
    return word;
  }
};

}  // namespace ibtwin::wire
