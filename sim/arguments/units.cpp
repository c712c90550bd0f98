#include "sim/arguments/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace ibtwin {
namespace {

/// Both are whole, since 200 / 1000 is nearer to 0.2 than 200 * 0.001 is.
struct Unit {
  std::string_view name;
  double times = 1;
  double per = 1;
};

constexpr auto units_of_amounts = std::to_array<Unit>({{""},
                                                       {"k", 1e3},
                                                       {"K", 1e3},
                                                       {"M", 1e6},
                                                       {"G", 1e9},
                                                       {"T", 1e12},
                                                       {"Ki", 0x1p10},
                                                       {"Mi", 0x1p20},
                                                       {"Gi", 0x1p30},
                                                       {"Ti", 0x1p40}});
constexpr auto units_of_time = std::to_array<Unit>({{""},
                                                    {"ns", 1, 1e9},
                                                    {"us", 1, 1e6},
                                                    {"µs", 1, 1e6},
                                                    {"ms", 1, 1e3},
                                                    {"s"},
                                                    {"m", 60},
                                                    {"min", 60},
                                                    {"h", 3600}});

std::optional<double> quantity_in(std::string_view text, std::span<const Unit> units) {
  double number = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  const auto unit = std::ranges::find(units, std::string_view(end, last), &Unit::name);
  if (error != std::errc{} || unit == units.end()) return std::nullopt;
  return number * unit->times / unit->per;
}

}  // namespace

std::optional<std::uint64_t> integer_in(std::string_view text) {
  const bool is_hex = text.starts_with("0x");
  std::uint64_t number = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] =
      std::from_chars(text.data() + (is_hex ? 2 : 0), last, number, is_hex ? 16 : 10);
  if (error != std::errc{}) return std::nullopt;
  if (end == last) return number;
  // Up to there, a double holds every whole number.
  constexpr double exact = 0x1p53;
  const auto amount = amount_in(text);
  const bool has_unit = text.back() > '9';
  if (!has_unit || !amount || *amount > exact) return std::nullopt;
  // A fraction such as 1.1 is itself rounded.
  if (std::abs(*amount - std::round(*amount)) > *amount * 0x1p-52) return std::nullopt;
  return std::llround(*amount);
}

std::optional<double> amount_in(std::string_view text) {
  if (text.ends_with('B')) text.remove_suffix(1);
  return quantity_in(text, units_of_amounts);
}

std::optional<double> seconds_in(std::string_view text) { return quantity_in(text, units_of_time); }

}  // namespace ibtwin
