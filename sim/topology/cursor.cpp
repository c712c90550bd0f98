#include "ibtwin/topology/cursor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "ibtwin/topology/topology.hpp"

namespace ibtwin::topology {
namespace {

constexpr bool is_blank(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

constexpr char to_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

constexpr bool is_letter(char letter) { return to_lower(letter) >= 'a' && to_lower(letter) <= 'z'; }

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

std::string_view Cursor::rest() const { return trim(rest_); }

bool Cursor::take(std::string_view text) {
  rest_ = rest();
  if (!std::ranges::equal(rest_.substr(0, text.size()), text, {}, to_lower, to_lower)) return false;
  rest_.remove_prefix(text.size());
  return true;
}

std::string Cursor::take_letters() {
  rest_ = rest();
  return lower_case(take_while(rest_, is_letter));
}

std::string_view Cursor::take_word() {
  rest_ = rest();
  return take_while(rest_, [](char letter) { return !is_blank(letter); });
}

std::optional<std::string_view> Cursor::take_enclosed(char open, char close) {
  if (!take({&open, 1})) return std::nullopt;
  const std::size_t end = rest_.find(close);
  if (end == std::string_view::npos) {
    throw Error(fmt::format("no closing {} after {}", close, excerpt(rest_)));
  }
  const std::string_view inside = rest_.substr(0, end);
  rest_.remove_prefix(end + 1);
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

std::uint64_t Cursor::expect_number(std::string_view what, std::uint64_t min, std::uint64_t max) {
  const std::string_view start = rest();
  const int base = take("0x") ? 16 : 10;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, base);
  if (error == std::errc::invalid_argument) fail_expecting(what);
  if (error != std::errc{} || value < min || value > max) {
    throw Error(fmt::format("{} must be from {} to {}, not {}", what, min, max,
                            excerpt({start.data(), end})));
  }
  rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
  return value;
}

}  // namespace ibtwin::topology
