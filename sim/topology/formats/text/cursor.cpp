#include "sim/topology/formats/text/cursor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {
namespace {

[[noreturn]] void fail_unclosed(char close, std::string_view text) {
  throw Error(fmt::format("no closing {} after {}", close, excerpt(text)));
}

}  // namespace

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

std::string_view Cursor::expect_until(std::string_view mark) {
  const std::size_t end = find_in_any_case(rest_, mark);
  if (end == std::string_view::npos) {
    throw Error(fmt::format("no {} after {}", excerpt(mark), excerpt(rest_)));
  }
  const std::string_view before = rest_.substr(0, end);
  advance(end + mark.size());
  return trim(before);
}

std::string_view Cursor::take_through(char close) {
  const auto* const end = std::find(rest_.begin() + 1, rest_.end(), close);
  if (end == rest_.end()) fail_unclosed(close, rest_.substr(1));
  const std::string_view inside(rest_.begin() + 1, end);
  advance(inside.size() + 2);
  return inside;
}

void Cursor::fail_expecting(std::string_view what, std::string_view found) {
  throw Error(fmt::format("expected {}, found {}", what,
                          found.empty() ? "the end of the line" : excerpt(found)));
}

void Cursor::fail_lacking(std::string_view text, std::string_view found) {
  fail_expecting(excerpt(text), found);
}

std::string_view Cursor::expect_quoted(std::string_view what) {
  if (!rest_.starts_with('"')) fail_expecting(std::string(what) + " in double quotes", rest_);
  return take_through('"');
}

void Cursor::expect_end() const {
  if (!at_end()) fail_expecting("the end of the line", rest_);
}

std::uint64_t Cursor::expect_hex(std::string_view what, std::uint64_t min, std::uint64_t max) {
  return expect_digits(what, 16, min, max);
}

std::uint64_t Cursor::expect_digits(std::string_view what, int base, std::uint64_t min,
                                    std::uint64_t max) {
  const bool has_prefix = rest_.size() >= 2 && rest_[0] == '0' && to_lower(rest_[1]) == 'x';
  const char* first = rest_.data() + (has_prefix ? 2 : 0);
  const char* last = rest_.data() + rest_.size();
  std::uint64_t value = 0;
  // With a constant base, from_chars is several times as quick.
  const auto [end, error] = has_prefix || base == 16 ? std::from_chars(first, last, value, 16)
                                                     : std::from_chars(first, last, value, 10);
  if (error == std::errc::invalid_argument) fail_expecting(what, rest_);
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
