// Scanning one line of a topology file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ibtwin::topology {

std::string_view trim(std::string_view text);

/// Every step skips the blanks before it. Those named `expect_` throw Error, without a place.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(trim(text)) {}

  [[nodiscard]] bool at_end() const { return rest().empty(); }
  /// What is left, without blanks at either end.
  [[nodiscard]] std::string_view rest() const { return rest_; }

  /// Takes `text`, in any letter case, if it comes next.
  bool take(std::string_view text);
  /// Takes a run of letters, and gives it in lower case.
  std::string take_letters();
  /// Takes everything up to the next blank.
  std::string_view take_word();
  /// Takes everything up to `mark`, in any letter case, and the mark.
  std::string_view expect_until(std::string_view mark);
  /// Takes a run of decimal digits, and says whether there was one.
  bool take_digits();
  /// Takes `open`, and gives what stands between it and `close`.
  std::optional<std::string_view> take_enclosed(char open, char close);

  void expect(std::string_view text);
  std::string_view expect_quoted(std::string_view what);
  /// Decimal, or hexadecimal after 0x.
  std::uint64_t expect_number(std::string_view what, std::uint64_t min, std::uint64_t max);
  /// Hexadecimal, with or without 0x.
  std::uint64_t expect_hex(std::string_view what, std::uint64_t min, std::uint64_t max);
  void expect_end() const;

 private:
  std::uint64_t expect_digits(std::string_view what, int base, std::uint64_t min,
                              std::uint64_t max);
  [[noreturn]] void fail_expecting(std::string_view what) const;

  void advance(std::size_t count);

  /// Has no blanks at either end.
  std::string_view rest_;
};

bool same_in_any_case(std::string_view one, std::string_view other);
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
