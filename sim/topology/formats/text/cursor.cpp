#include "sim/topology/formats/text/cursor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {
namespace {

// Lambdas, which the algorithms inline more readily than pointers to functions.
constexpr auto is_blank = [](char letter) {
  return letter == ' ' || (letter >= '\t' && letter <= '\r');
};

constexpr auto to_lower = [](char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
};

constexpr auto is_letter = [](char letter) {
  return to_lower(letter) >= 'a' && to_lower(letter) <= 'z';
};

template <class Predicate>
std::string_view take_while(std::string_view& text, Predicate belongs) {
  const std::string_view run(text.begin(), std::ranges::find_if_not(text, belongs));
  text.remove_prefix(run.size());
  return run;
}

}  // namespace

std::string_view trim(std::string_view text) {
  take_while(text, is_blank);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool same_in_any_case(std::string_view one, std::string_view other) {
  return one.size() == other.size() && std::ranges::equal(one, other, {}, to_lower, to_lower);
}

std::size_t find_in_any_case(std::string_view text, std::string_view wanted) {
  const auto found = std::ranges::search(text, wanted, {}, to_lower, to_lower);
  return found.empty() ? std::string_view::npos
                       : static_cast<std::size_t>(found.begin() - text.begin());
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), to_lower);
  return lower;
}

std::optional<std::uint64_t> parse_hex(std::string_view text) {
  Cursor cursor(text);
  cursor.take("0x");
  text = cursor.rest();
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t limit = 48;
  std::string shown = "'";
  for (const char letter : text.substr(0, limit)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '\t') {
      shown += ' ';
    } else {
      shown += byte < 0x20 || byte >= 0x7f ? fmt::format("\\x{:02x}", byte) : std::string{letter};
    }
  }
  return shown + (text.size() > limit ? "...'" : "'");
}

void Cursor::advance(std::size_t count) {
  while (count < rest_.size() && is_blank(rest_[count])) ++count;
  rest_.remove_prefix(count);
}

bool Cursor::take(std::string_view text) {
  if (rest_.size() < text.size()) return false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (to_lower(rest_[index]) != to_lower(text[index])) return false;
  }
  advance(text.size());
  return true;
}

std::string Cursor::take_letters() {
  const std::string_view letters = take_while(rest_, is_letter);
  advance(0);
  return letters.empty() ? std::string() : lower_case(letters);
}

std::string_view Cursor::take_word() {
  const auto word = take_while(rest_, [](char letter) { return !is_blank(letter); });
  advance(0);
  return word;
}

bool Cursor::take_digits() {
  const auto digits = take_while(rest_, [](char letter) { return letter >= '0' && letter <= '9'; });
  advance(0);
  return !digits.empty();
}

std::string_view Cursor::expect_until(std::string_view mark) {
  const std::size_t end = find_in_any_case(rest_, mark);
  if (end == std::string_view::npos) {
    throw Error(fmt::format("no {} after {}", excerpt(mark), excerpt(rest_)));
  }
  const std::string_view before = rest_.substr(0, end);
  advance(end + mark.size());
  return trim(before);
}

std::optional<std::string_view> Cursor::take_enclosed(char open, char close) {
  if (!rest_.starts_with(open)) return std::nullopt;
  const std::size_t end = rest_.find(close, 1);
  if (end == std::string_view::npos) {
    throw Error(fmt::format("no closing {} after {}", close, excerpt(rest_.substr(1))));
  }
  const std::string_view inside = rest_.substr(1, end - 1);
  advance(end + 1);
  return inside;
}

void Cursor::fail_expecting(std::string_view what) const {
  throw Error(fmt::format("expected {}, found {}", what,
                          at_end() ? "the end of the line" : excerpt(rest())));
}

void Cursor::expect(std::string_view text) {
  if (!take(text)) fail_expecting(excerpt(text));
}

std::string_view Cursor::expect_quoted(std::string_view what) {
  const auto text = take_enclosed('"', '"');
  if (!text) fail_expecting(fmt::format("{} in double quotes", what));
  return *text;
}

void Cursor::expect_end() const {
  if (!at_end()) fail_expecting("the end of the line");
}

std::uint64_t Cursor::expect_number(std::string_view what, std::uint64_t min, std::uint64_t max) {
  return expect_digits(what, 10, min, max);
}

std::uint64_t Cursor::expect_hex(std::string_view what, std::uint64_t min, std::uint64_t max) {
  return expect_digits(what, 16, min, max);
}

std::uint64_t Cursor::expect_digits(std::string_view what, int base, std::uint64_t min,
                                    std::uint64_t max) {
  const bool has_prefix = same_in_any_case(rest_.substr(0, 2), "0x");
  std::uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(rest_.data() + (has_prefix ? 2 : 0), rest_.data() + rest_.size(), value,
                      has_prefix ? 16 : base);
  if (error == std::errc::invalid_argument) fail_expecting(what);
  if (error != std::errc{} || value < min || value > max) {
    const std::string range =
        base == 16 ? fmt::format("{:#x} to {:#x}", min, max) : fmt::format("{} to {}", min, max);
    throw Error(
        fmt::format("{} must be from {}, not {}", what, range, excerpt({rest_.data(), end})));
  }
  advance(static_cast<std::size_t>(end - rest_.data()));
  return value;
}

}  // namespace ibtwin::topology
