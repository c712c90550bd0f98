// Link widths and speeds, and how PortInfo spells sets of them.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "sim/wire/ids.hpp"

namespace ibtwin {

// Both in rising order, which is the order in which link training prefers them.
enum class Width : std::uint8_t { x1, x2, x4, x8, x12 };
enum class Speed : std::uint8_t { sdr, ddr, qdr, fdr10, fdr, edr, hdr, ndr, xdr };

template <class Enum>
class RankedSet {
 public:
  constexpr RankedSet() = default;
  constexpr RankedSet(std::initializer_list<Enum> members) {
    for (const Enum member : members) insert(member);
  }

  static constexpr RankedSet up_to(Enum best) { return from_bits((2U << raw(best)) - 1); }

  constexpr void insert(Enum member) { *this = from_bits(bits_ | 1U << raw(member)); }
  [[nodiscard]] constexpr bool contains(Enum member) const {
    return (bits_ & (1U << raw(member))) != 0;
  }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  /// The set must not be empty.
  [[nodiscard]] constexpr Enum best() const { return static_cast<Enum>(std::bit_width(bits_) - 1); }

  constexpr RankedSet operator&(RankedSet other) const { return from_bits(bits_ & other.bits_); }
  constexpr RankedSet operator|(RankedSet other) const { return from_bits(bits_ | other.bits_); }
  constexpr RankedSet operator-(RankedSet other) const { return from_bits(bits_ & ~other.bits_); }
  bool operator==(const RankedSet&) const = default;

  /// Bit N stands for the member of rank N. These are not PortInfo's masks.
  [[nodiscard]] constexpr unsigned bits() const { return bits_; }
  static constexpr RankedSet from_bits(unsigned bits) {
    RankedSet set;
    set.bits_ = static_cast<std::uint16_t>(bits);
    return set;
  }

 private:
  std::uint16_t bits_ = 0;
};

using Widths = RankedSet<Width>;
using Speeds = RankedSet<Speed>;

struct Rate {
  Width width = Width::x4;
  Speed speed = Speed::sdr;

  bool operator==(const Rate&) const = default;
};

/// The widths and speeds that one end of a link offers.
struct Rates {
  Widths widths;
  Speeds speeds;

  /// What a port that runs at `best` can also do.
  static Rates up_to(Rate best);
  /// Neither set may be empty.
  [[nodiscard]] Rate best() const { return {.width = widths.best(), .speed = speeds.best()}; }
  bool operator==(const Rates&) const = default;
};

/// The best rate that both ends offer.
std::optional<Rate> negotiate(Rates one, Rates other);

unsigned lanes(Width width);
std::string_view name(Speed speed);
/// As ibnetdiscover writes it: "4xEDR".
std::string name(Rate rate);
std::optional<Rate> parse_rate(std::string_view text);
/// The nominal rate that Linux reports, in units of 100 Mb/s.
unsigned hundreds_of_megabits(Rate rate);
/// What is left for packets after the line's encoding.
double bytes_per_second(Rate rate);

namespace wire {

/// PortInfo keeps speeds in three fields, and Mellanox's attribute holds a fourth.
struct SpeedMasks {
  unsigned base = 0;
  unsigned extended = 0;
  unsigned extended2 = 0;
  unsigned mellanox = 0;
};

unsigned encode(Widths widths);
Widths decode_widths(unsigned mask);
SpeedMasks encode(Speeds speeds);
Speeds decode_speeds(SpeedMasks masks);

}  // namespace wire
}  // namespace ibtwin
