#include "sim/topology/formats/text/encoding.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <memory>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {
namespace {

constexpr std::string_view gzip_mark = "\x1f\x8b";

std::string gunzip(std::string packed) {
  constexpr int gzip_only = 16;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  std::string text;
  std::array<char, 65536> block;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) throw Error("the gzip data is cut short");
    if (status != Z_OK && status != Z_STREAM_END) throw Error("the gzip data is damaged");
    text.append(block.data(), block.size() - stream.avail_out);
    if (text.size() > max_file_size) {
      throw Error(fmt::format("unpacks to more than the limit of {} MiB", max_file_size >> 20U));
    }
    if (status != Z_STREAM_END) continue;
    // Packed files may be joined, or padded with zeros.
    if (packed.find_first_not_of('\0', packed.size() - stream.avail_in) == std::string::npos) {
      return text;
    }
    inflateReset(&stream);
  }
}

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

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  // Nearly all files are ASCII, and this loop takes many bytes at once.
  unsigned char all_bits = 0;
  for (const unsigned char byte : text) all_bits |= byte;
  if (all_bits < 0x80) return true;
  for (const auto* next = text.begin(); next != text.end();) {
    const utf::code_point point = utf::utf_traits<char>::decode(next, text.end());
    if (point == utf::illegal || point == utf::incomplete) return false;
  }
  return true;
}

std::string to_utf8(std::string bytes) {
  const std::string_view view = bytes;
  if (view.starts_with("\xff\xfe")) return from_utf16(view.substr(2), false);
  if (view.starts_with("\xfe\xff")) return from_utf16(view.substr(2), true);
  if (view.size() >= 2 && (view[0] == '\0') != (view[1] == '\0')) {
    return from_utf16(view, view[0] == '\0');
  }
  if (view.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  if (is_utf8(bytes)) return bytes;
  std::string text;
  for (const unsigned char latin1 : bytes) {
    boost::locale::utf::utf_traits<char>::encode(latin1, std::back_inserter(text));
  }
  return text;
}

/// CRLF, CR alone, and the CR CR LF that a second conversion leaves.
void unify_line_ends(std::string& text) {
  std::size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  for (std::size_t next = kept; next < text.size(); ++next) {
    const std::string_view rest = std::string_view(text).substr(next);
    if (rest.starts_with("\r\n") || rest.starts_with("\r\r\n")) continue;
    text[kept++] = rest[0] == '\r' ? '\n' : rest[0];
  }
  text.resize(kept);
}

}  // namespace

std::string decode_text(std::string bytes) {
  if (bytes.size() > max_file_size) {
    throw Error(fmt::format("larger than the limit of {} MiB", max_file_size >> 20U));
  }
  if (bytes.starts_with(gzip_mark)) bytes = gunzip(std::move(bytes));
  std::string text = to_utf8(std::move(bytes));
  if (const std::size_t nul = text.find('\0'); nul != std::string::npos) {
    throw Error(
        fmt::format("this is not a text file (line {} holds a NUL); of archives, only gzip is read",
                    std::count(text.data(), text.data() + nul, '\n') + 1));
  }
  unify_line_ends(text);
  return text;
}

std::string_view fit_description(std::string_view text) {
  std::size_t size = std::min(text.size(), max_description);
  // A character has up to three bytes after its first.
  while (size > max_description - 3 && size < text.size() &&
         boost::locale::utf::utf_traits<char>::is_trail(text[size])) {
    --size;
  }
  return text.substr(0, size);
}

}  // namespace ibtwin::topology
