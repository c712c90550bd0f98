#include "sim/wire/rate.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace ibtwin {
namespace {

using wire::SpeedMasks;

struct WidthRow {
  Width width;
  unsigned lanes;
  unsigned bit;
};

constexpr std::array<WidthRow, 5> width_rows{{
    {Width::x1, 1, 1},
    {Width::x2, 2, 16},
    {Width::x4, 4, 2},
    {Width::x8, 8, 4},
    {Width::x12, 12, 8},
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

bool same_letters(std::string_view text, std::string_view upper_case) {
  return std::ranges::equal(text, upper_case, [](char letter, char upper) {
    return letter == upper || (upper >= 'A' && letter == upper - 'A' + 'a');
  });
}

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
  return std::to_string(lanes(rate.width)).append("x").append(name(rate.speed));
}

std::optional<Rate> parse_rate(std::string_view text) {
  unsigned count = 0;
  const std::size_t cross =
      std::from_chars(text.data(), text.data() + text.size(), count).ptr - text.data();
  if (cross == text.size() || text[0] == '0' || (text[cross] != 'x' && text[cross] != 'X'))
    return std::nullopt;
  const auto* width = std::ranges::find(width_rows, count, &WidthRow::lanes);
  const auto* speed = std::ranges::find_if(speed_rows, [&](const SpeedRow& row) {
    return same_letters(text.substr(cross + 1), row.name);
  });
  if (width == width_rows.end() || speed == speed_rows.end()) return std::nullopt;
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

unsigned encode(Widths widths) {
  unsigned mask = 0;
  for (const WidthRow& row : width_rows) {
    if (widths.contains(row.width)) mask |= row.bit;
  }
  return mask;
}

Widths decode_widths(unsigned mask) {
  Widths widths;
  for (const WidthRow& row : width_rows) {
    if ((mask & row.bit) != 0) widths.insert(row.width);
  }
  return widths;
}

SpeedMasks encode(Speeds speeds) {
  SpeedMasks masks;
  for (; !speeds.empty(); speeds = speeds - Speeds{speeds.best()}) {
    const SpeedRow& row = speed_rows[raw(speeds.best())];
    masks.*row.mask |= row.bit;
  }
  return masks;
}

Speeds decode_speeds(SpeedMasks masks) {
  Speeds speeds;
  for (const SpeedRow& row : speed_rows) {
    if ((masks.*row.mask & row.bit) != 0) speeds.insert(row.speed);
  }
  return speeds;
}

}  // namespace wire
}  // namespace ibtwin
