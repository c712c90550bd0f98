#include "sim/topology/formats/text/encoding.hpp"

#include <fmt/format.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <algorithm>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {
namespace {

/// What RapidJSON calls an output stream.
struct TextSink {
  void Put(char byte) { text += byte; }

  std::string text;
};

/// RapidJSON tells UTF-8, UTF-16 and UTF-32 apart, with or without a byte order mark. It knows no
/// Latin-1, and the libraries that do have to guess by language, so what is not UTF-8 is that.
std::string to_utf8(std::string bytes) {
  // ASCII needs no conversion, and this loop takes many bytes at once.
  unsigned char is_other = 0;
  for (const signed char byte : bytes) is_other |= byte <= 0 ? 1 : 0;
  if (is_other == 0) return bytes;

  // The input reads one unit ahead. With the string's final NUL, that shows where the text ends.
  rapidjson::MemoryStream memory(bytes.c_str(), bytes.size() + 1);
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(memory);
  TextSink utf8;
  bool is_valid = true;
  while (memory.Tell() <= bytes.size()) {
    is_valid &= rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(
        input, utf8);
  }
  if (is_valid || input.GetType() != rapidjson::kUTF8) return std::move(utf8.text);
  utf8.text.clear();
  for (const unsigned char latin1 : std::string_view(bytes).substr(input.HasBOM() ? 3 : 0))
    rapidjson::UTF8<>::Encode(utf8, latin1);
  return std::move(utf8.text);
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
  // A character has up to three bytes after its first, each with the high bits 10.
  while (size > max_description - 3 && size < text.size() && (text[size] & 0xc0) == 0x80) {
    --size;
  }
  return text.substr(0, size);
}

}  // namespace ibtwin::topology
