// From the bytes of a text file, however it was saved, to UTF-8.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ibtwin::topology {

/// Packed or unpacked. The dump of a full subnet has about 40 MB.
inline constexpr std::size_t max_file_size = std::size_t{256} << 20U;

/// Drops a byte order mark, converts UTF-16 and Latin-1, and ends all lines with LF.
/// Throws Error, without a place, if it is no text.
std::string decode_text(std::string bytes);

/// As much of the text as NodeDescription holds, in whole characters.
std::string_view fit_description(std::string_view text);

}  // namespace ibtwin::topology
