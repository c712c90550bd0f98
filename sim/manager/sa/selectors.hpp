// What a request demands of an MTU, a rate or a packet lifetime.
#pragma once

#include "sim/manager/sa/query.hpp"

namespace ibtwin::manager {

/// The SA's number for the best rate that a link of so many 100 Mb/s can carry.
unsigned rate_code(unsigned hundreds_of_megabits);
/// In units of 100 Mb/s; 0 for a code that does not exist.
unsigned speed_of_rate_code(unsigned code);
bool is_no_faster(unsigned code, unsigned other_code);

class Demand {
 public:
  /// Without both its selector and its value, a field demands nothing.
  static Demand of_mtu(const Pattern& pattern, sa::SelectedField field);
  static Demand of_rate(const Pattern& pattern, sa::SelectedField field);
  static Demand of_life(const Pattern& pattern, sa::SelectedField field);

  /// False if it names an MTU or rate that does not exist.
  [[nodiscard]] bool is_valid() const;
  [[nodiscard]] bool is_exact() const { return selector_ == sa::Selector::exactly; }
  [[nodiscard]] bool accepts(unsigned code) const;
  /// The highest code up to `limit` that it accepts.
  [[nodiscard]] std::optional<unsigned> best_up_to(unsigned limit) const;

 private:
  Demand(const Pattern& pattern, sa::SelectedField field, std::span<const std::uint8_t> scale);
  [[nodiscard]] std::size_t rank(unsigned code) const;

  /// The codes that exist, from the lowest in meaning to the highest.
  std::span<const std::uint8_t> scale_;
  sa::Selector selector_ = sa::Selector::best;
  std::optional<unsigned> code_;
};

}  // namespace ibtwin::manager
