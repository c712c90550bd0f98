// The one exception that every layer throws.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ibtwin {

/// Puts three dots for the middle of each part between `separators` that is longer than `limit`.
inline std::string cut_parts(std::string_view text, std::string_view separators,
                             std::size_t limit) {
  // A cut must not fall inside a UTF-8 sequence.
  const auto whole_letter_at = [&](std::size_t at) {
    for (int step = 0; step < 3 && (text[at] & 0xc0) == 0x80; ++step) --at;
    return at;
  };
  std::string result;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find_first_of(separators), text.size());
    std::size_t rest = 0;
    if (size > limit) {
      result.append(text.substr(0, whole_letter_at(limit / 4))).append("...");
      rest = whole_letter_at(size - limit / 4);
    }
    result.append(text.substr(rest, size + 1 - rest));
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return result;
}

/// A message quotes the user's names, which may be of any length, with blanks or without.
inline std::string cut_short(std::string_view message) {
  return cut_parts(cut_parts(message, " \n", 240), "\n", 1200);
}

/// Something the user asked for cannot be done. The text is complete and fit to show.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string_view message) : std::runtime_error(cut_short(message)) {}
};

}  // namespace ibtwin
