#include "ibtwin/topology/encoding.hpp"

#include <boost/locale/encoding_utf.hpp>

#include "ibtwin/topology/topology.hpp"

namespace ibtwin::topology {
namespace {

std::string from_utf16(std::string_view bytes, bool is_big_endian) {
  std::u16string units(bytes.size() / 2, u'\0');
  for (std::size_t index = 0; index < units.size(); ++index) {
    const auto first = static_cast<unsigned char>(bytes[2 * index]);
    const auto second = static_cast<unsigned char>(bytes[2 * index + 1]);
    units[index] =
        static_cast<char16_t>(is_big_endian ? first << 8U | second : second << 8U | first);
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

std::string without_mark(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) return std::string(bytes.substr(3));
  if (bytes.starts_with("\xff\xfe")) return from_utf16(bytes.substr(2), false);
  if (bytes.starts_with("\xfe\xff")) return from_utf16(bytes.substr(2), true);
  const bool is_unmarked_utf16 = bytes.size() >= 2 && (bytes[0] == '\0') != (bytes[1] == '\0');
  return is_unmarked_utf16 ? from_utf16(bytes, bytes[0] == '\0') : std::string(bytes);
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b")) throw Error("this is a gzip file; unpack it first");
  std::string text = without_mark(bytes);
  if (text.find('\0') != std::string::npos) {
    throw Error("this is not a text file; expected ibnetdiscover's output or an ibsim net file");
  }
  return text;
}

}  // namespace ibtwin::topology
