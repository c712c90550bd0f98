// Scanning one line of a topology file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ibtwin::topology {

/// Every step skips the blanks before it. Those named `expect_` throw Error, without a place.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool at_end() const { return rest().empty(); }
  /// What is left, without blanks at either end.
  [[nodiscard]] std::string_view rest() const;

  /// Takes `text`, in any letter case, if it comes next.
  bool take(std::string_view text);
  /// Takes a run of letters, and gives it in lower case.
  std::string take_letters();
  /// Takes everything up to the next blank.
  std::string_view take_word();
  /// Takes `open`, and gives what stands between it and `close`.
  std::optional<std::string_view> take_enclosed(char open, char close);

  void expect(std::string_view text);
  std::string_view expect_quoted(std::string_view what);
  /// Decimal, or hexadecimal after 0x.
  std::uint64_t expect_number(std::string_view what, std::uint64_t min, std::uint64_t max);

 private:
  [[noreturn]] void fail_expecting(std::string_view what) const;

  std::string_view rest_;
};

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
/// The whole text as a hexadecimal number, with or without 0x.
std::optional<std::uint64_t> parse_hex(std::string_view text);
/// A user's text, cut short and with control bytes escaped, for a message.
std::string excerpt(std::string_view text);

}  // namespace ibtwin::topology
