#include "sim/manager/sa/selectors.hpp"

#include <algorithm>
#include <numeric>

namespace ibtwin::manager {
namespace {

// Rates got their codes in the order of their invention. These two lists go together.
constexpr std::array<std::uint8_t, 23> rate_codes{2, 5,  3,  11, 6,  15, 19, 4,  7,  20, 12, 8,
                                                  9, 16, 13, 10, 14, 17, 18, 21, 22, 23, 24};
constexpr std::array<unsigned, 23> rate_speeds{25,   50,   100,  140,  200,  250,  280,  300,
                                               400,  500,  560,  600,  800,  1000, 1120, 1200,
                                               1680, 2000, 3000, 4000, 6000, 8000, 12000};
constexpr std::array<std::uint8_t, 5> mtu_codes{1, 2, 3, 4, 5};
constexpr auto life_codes = [] {
  std::array<std::uint8_t, 64> codes{};
  std::iota(codes.begin(), codes.end(), 0);
  return codes;
}();

}  // namespace

unsigned rate_code(unsigned hundreds_of_megabits) {
  const auto not_above =
      std::ranges::upper_bound(rate_speeds, hundreds_of_megabits) - rate_speeds.begin();
  return rate_codes[std::max<std::ptrdiff_t>(not_above, 1) - 1];
}

unsigned speed_of_rate_code(unsigned code) {
  const auto* found = std::ranges::find(rate_codes, code);
  return found == rate_codes.end() ? 0 : rate_speeds[found - rate_codes.begin()];
}

bool is_no_faster(unsigned code, unsigned other_code) {
  return std::ranges::find(rate_codes, code) <= std::ranges::find(rate_codes, other_code);
}

Demand Demand::of_mtu(const Pattern& pattern, sa::SelectedField field) {
  return {pattern, field, mtu_codes};
}

Demand Demand::of_rate(const Pattern& pattern, sa::SelectedField field) {
  return {pattern, field, rate_codes};
}

Demand Demand::of_life(const Pattern& pattern, sa::SelectedField field) {
  return {pattern, field, life_codes};
}

Demand::Demand(const Pattern& pattern, sa::SelectedField field, std::span<const std::uint8_t> scale)
    : scale_(scale) {
  if (!pattern.has(field.selector()) || !pattern.has(field.value())) return;
  selector_ = pattern.wanted.get(field.selector());
  code_ = pattern.wanted.get(field.value());
}

std::size_t Demand::rank(unsigned code) const {
  return std::ranges::find(scale_, code) - scale_.begin();
}

bool Demand::is_valid() const { return !code_ || rank(*code_) < scale_.size(); }

bool Demand::accepts(unsigned code) const {
  switch (selector_) {
    case sa::Selector::greater: return rank(code) > rank(*code_);
    case sa::Selector::less: return rank(code) < rank(*code_);
    case sa::Selector::exactly: return code == *code_;
    case sa::Selector::best: break;
  }
  return true;
}

std::optional<unsigned> Demand::best_up_to(unsigned limit) const {
  for (std::size_t place = std::min(rank(limit) + 1, scale_.size()); place-- > 0;) {
    if (accepts(scale_[place])) return scale_[place];
  }
  return std::nullopt;
}

}  // namespace ibtwin::manager
