#include "sim/wire/rate.hpp"

#include <algorithm>
#include <array>

#include "sim/wire/letter_case.hpp"

namespace ibtwin {
namespace {

using wire::SpeedMasks;

struct WidthRow {
  Width width;
  std::string_view name;
  unsigned lanes;
  unsigned bit;
};

constexpr std::array<WidthRow, 5> width_rows{{
    {Width::x1, "1", 1, 1},
    {Width::x2, "2", 2, 16},
    {Width::x4, "4", 4, 2},
    {Width::x8, "8", 8, 4},
    {Width::x12, "12", 12, 8},
}};

struct SpeedRow {
  Speed speed;
  std::string_view name;
  unsigned hundreds_of_megabits;
  unsigned SpeedMasks::*mask;
  unsigned bit;
};

constexpr std::array<SpeedRow, 9> speed_rows{{
    {Speed::sdr, "SDR", 25, &SpeedMasks::base, 1},
    {Speed::ddr, "DDR", 50, &SpeedMasks::base, 2},
    {Speed::qdr, "QDR", 100, &SpeedMasks::base, 4},
    {Speed::fdr10, "FDR10", 100, &SpeedMasks::mellanox, 1},
    {Speed::fdr, "FDR", 140, &SpeedMasks::extended, 1},
    {Speed::edr, "EDR", 250, &SpeedMasks::extended, 2},
    {Speed::hdr, "HDR", 500, &SpeedMasks::extended, 4},
    {Speed::ndr, "NDR", 1000, &SpeedMasks::extended, 8},
    {Speed::xdr, "XDR", 2000, &SpeedMasks::extended2, 1},
}};

template <class Row, std::size_t Size>
const Row* find_named(const std::array<Row, Size>& rows, std::string_view name) {
  // Unrolled, the names become constants. A dump has a rate on every line.
#pragma GCC unroll 16
  for (const Row& row : rows) {
    if (same_in_any_case(name, row.name)) return &row;
  }
  return nullptr;
}

// Each port encodes several sets as it powers on, so the masks of all sets are worked out ahead.
constexpr auto width_masks = [] {
  std::array<unsigned, 1U << width_rows.size()> masks{};
  for (unsigned set = 0; set < masks.size(); ++set) {
    for (const WidthRow& row : width_rows) {
      if (Widths::from_bits(set).contains(row.width)) masks[set] |= row.bit;
    }
  }
  return masks;
}();

constexpr auto speed_masks = [] {
  std::array<SpeedMasks, 1U << speed_rows.size()> masks{};
  for (unsigned set = 0; set < masks.size(); ++set) {
    for (const SpeedRow& row : speed_rows) {
      if (Speeds::from_bits(set).contains(row.speed)) masks[set].*row.mask |= row.bit;
    }
  }
  return masks;
}();

}  // namespace

Rates Rates::up_to(Rate best) {
  Rates rates{.widths = Widths::up_to(best.width), .speeds = Speeds::up_to(best.speed)};
  // 2x came with HDR.
  if (best.speed < Speed::hdr && best.width != Width::x2) {
    rates.widths = rates.widths - Widths{Width::x2};
  }
  return rates;
}

std::optional<Rate> negotiate(Rates one, Rates other) {
  const Rates common{.widths = one.widths & other.widths, .speeds = one.speeds & other.speeds};
  if (common.widths.empty() || common.speeds.empty()) return std::nullopt;
  return common.best();
}

unsigned lanes(Width width) { return width_rows[raw(width)].lanes; }

std::string_view name(Speed speed) { return speed_rows[raw(speed)].name; }

std::string name(Rate rate) {
  return std::string(width_rows[raw(rate.width)].name).append("x").append(name(rate.speed));
}

std::optional<Rate> parse_rate(std::string_view text) {
  const auto* const cross = std::ranges::find_if(text, is_letter);
  if (cross == text.end() || to_lower(*cross) != 'x') return std::nullopt;
  const auto* width = find_named(width_rows, {text.begin(), cross});
  const auto* speed = find_named(speed_rows, {cross + 1, text.end()});
  if (width == nullptr || speed == nullptr) return std::nullopt;
  return Rate{.width = width->width, .speed = speed->speed};
}

unsigned hundreds_of_megabits(Rate rate) {
  return lanes(rate.width) * speed_rows[raw(rate.speed)].hundreds_of_megabits;
}

double bytes_per_second(Rate rate) {
  const double nominal = hundreds_of_megabits(rate) * 1e8 / 8;
  // Up to QDR the nominal rate counts 10 bits for a byte. FDR's lane has 14.0625 Gbaud and 64b/66b.
  if (rate.speed <= Speed::qdr) return nominal * 8 / 10;
  return rate.speed == Speed::fdr ? nominal * 14.0625 / 14 * 64 / 66 : nominal;
}

namespace wire {

unsigned encode(Widths widths) { return width_masks[widths.bits()]; }

Widths decode_widths(unsigned mask) {
  Widths widths;
  for (const WidthRow& row : width_rows) {
    if ((mask & row.bit) != 0) widths.insert(row.width);
  }
  return widths;
}

SpeedMasks encode(Speeds speeds) { return speed_masks[speeds.bits()]; }

Speeds decode_speeds(SpeedMasks masks) {
  Speeds speeds;
  for (const SpeedRow& row : speed_rows) {
    if ((masks.*row.mask & row.bit) != 0) speeds.insert(row.speed);
  }
  return speeds;
}

}  // namespace wire
}  // namespace ibtwin
