#include "sim/inspect/pictures/markup.hpp"

#include <array>
#include <bit>

namespace ibtwin::inspect {
namespace {

/// How many bytes the first character has, or 0 if XML does not allow it.
std::size_t xml_character_size(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const auto size = static_cast<std::size_t>(std::countl_one(first));
  if (size == 0) return first >= ' ' ? 1 : 0;
  if (size == 1 || size > 4 || size > text.size()) return 0;
  char32_t code = first & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6U | (next & 0x3fU);
  }
  constexpr std::array<char32_t, 5> least_by_size{0, 0, 0x80, 0x800, 0x1'0000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool is_excluded = is_surrogate || code == 0xfffe || code == 0xffff || code > 0x10'ffff;
  return code < least_by_size[size] || is_excluded ? 0 : size;
}

}  // namespace

std::string escape_markup(std::string_view text, std::size_t max_letters) {
  std::string escaped;
  for (std::size_t letters = 1; !text.empty(); ++letters) {
    const std::size_t size = xml_character_size(text);
    if (letters == max_letters && size < text.size()) return escaped + "…";
    switch (text[0]) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += size == 0 ? "\ufffd" : text.substr(0, size);
    }
    text.remove_prefix(size == 0 ? 1 : size);
  }
  return escaped;
}

}  // namespace ibtwin::inspect
