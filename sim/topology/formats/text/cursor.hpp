// Scanning one line of a topology file.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sim/wire/letter_case.hpp"

namespace ibtwin::topology {

// The small steps are inline, since a large file takes millions of them.

inline constexpr auto is_blank = [](char letter) {
  return letter <= ' ' && (letter == ' ' || (letter >= '\t' && letter <= '\r'));
};

inline constexpr auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };

[[gnu::always_inline]] inline std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// A run of letters, which equals a literal in any letter case.
struct Keyword {
  std::string_view text;

  [[gnu::always_inline]] bool operator==(std::string_view other) const {
    return same_in_any_case(text, other);
  }
  [[nodiscard]] bool ends_with(std::string_view end) const {
    return text.size() >= end.size() &&
           same_in_any_case(text.substr(text.size() - end.size()), end);
  }
};

/// Every step skips the blanks before it. Those named `expect_` throw Error, without a place.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(trim(text)) {}

  [[nodiscard]] bool at_end() const { return rest().empty(); }
  /// What is left, without blanks at either end.
  [[nodiscard]] std::string_view rest() const { return rest_; }

  /// Takes `text`, in any letter case, if it comes next.
  [[gnu::always_inline]] bool take(std::string_view text) {
    if (!starts_in_any_case(rest_, text)) return false;
    advance(text.size());
    return true;
  }
  Keyword take_letters() { return {take_while(is_letter)}; }
  /// Takes everything up to the next blank.
  std::string_view take_word() {
    return take_while([](char letter) { return !is_blank(letter); });
  }
  /// Takes everything up to `mark`, in any letter case, and the mark.
  std::string_view expect_until(std::string_view mark);
  /// Takes a run of decimal digits, and says whether there was one.
  bool take_digits() { return !take_while(is_digit).empty(); }
  /// Takes `open`, and gives what stands between it and `close`.
  std::optional<std::string_view> take_enclosed(char open, char close) {
    return rest_.starts_with(open) ? std::optional(take_through(close)) : std::nullopt;
  }

  [[gnu::always_inline]] void expect(std::string_view text) {
    if (!take(text)) fail_lacking(text, rest_);
  }
  std::string_view expect_quoted(std::string_view what);
  /// Decimal, or hexadecimal after 0x.
  [[gnu::always_inline]] std::uint64_t expect_number(std::string_view what, std::uint64_t min,
                                                     std::uint64_t max) {
    // Most numbers are those of ports and LIDs, which are short and in range.
    constexpr std::size_t short_number = 5;
    std::uint64_t value = 0;
    std::size_t size = 0;
    while (size < rest_.size() && is_digit(rest_[size])) value = 10 * value + (rest_[size++] - '0');
    const bool is_hex = size < rest_.size() && to_lower(rest_[size]) == 'x';
    if (size == 0 || size > short_number || is_hex || value < min || value > max)
      return expect_digits(what, 10, min, max);
    advance(size);
    return value;
  }
  /// Hexadecimal, with or without 0x.
  std::uint64_t expect_hex(std::string_view what, std::uint64_t min, std::uint64_t max);
  void expect_end() const;

 private:
  /// Takes one letter, and gives what follows it up to `close`.
  std::string_view take_through(char close);
  std::uint64_t expect_digits(std::string_view what, int base, std::uint64_t min,
                              std::uint64_t max);
  // These are static, since a cursor whose address is passed on cannot stay in registers.
  [[noreturn]] static void fail_expecting(std::string_view what, std::string_view found);
  [[noreturn]] static void fail_lacking(std::string_view text, std::string_view found);

  [[gnu::always_inline]] void advance(std::size_t count) {
    while (count < rest_.size() && is_blank(rest_[count])) ++count;
    rest_.remove_prefix(count);
  }

  template <class Predicate>
  [[gnu::always_inline]] std::string_view take_while(Predicate belongs) {
    std::size_t size = 0;
    while (size < rest_.size() && belongs(rest_[size])) ++size;
    const std::string_view run(rest_.data(), size);
    advance(size);
    return run;
  }

  /// Has no blanks at either end.
  std::string_view rest_;
};

/// Gives npos if it is not there.
std::size_t find_in_any_case(std::string_view text, std::string_view wanted);
inline bool contains_in_any_case(std::string_view text, std::string_view wanted) {
  return find_in_any_case(text, wanted) != std::string_view::npos;
}
std::string lower_case(std::string_view text);
/// The whole text as a hexadecimal number, with or without 0x.
std::optional<std::uint64_t> parse_hex(std::string_view text);
/// A user's text, cut short and with control bytes escaped, for a message.
std::string excerpt(std::string_view text);

}  // namespace ibtwin::topology
