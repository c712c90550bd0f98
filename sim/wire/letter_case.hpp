// Comparing ASCII text in any letter case, whatever the locale.
#pragma once

#include <string_view>

namespace ibtwin {

/// The only bit in which a letter's two cases differ.
inline constexpr char lower_case_bit = 0x20;

inline constexpr auto is_letter = [](char each) {
  return (each | lower_case_bit) >= 'a' && (each | lower_case_bit) <= 'z';
};

inline constexpr auto to_lower = [](char each) {
  return is_letter(each) ? static_cast<char>(each | lower_case_bit) : each;
};

/// Inlined, these take an instruction or two for each letter of a literal `wanted`.
[[gnu::always_inline]] inline bool starts_in_any_case(std::string_view text,
                                                      std::string_view wanted) {
  if (text.size() < wanted.size()) return false;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const char ignored = is_letter(wanted[index]) ? lower_case_bit : '\0';
    if ((text[index] | ignored) != (wanted[index] | ignored)) return false;
  }
  return true;
}

[[gnu::always_inline]] inline bool same_in_any_case(std::string_view text,
                                                    std::string_view wanted) {
  return text.size() == wanted.size() && starts_in_any_case(text, wanted);
}

}  // namespace ibtwin
