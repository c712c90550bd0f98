// From the bytes of a text file, however it was saved, to UTF-8 or whatever 8-bit text it had.
#pragma once

#include <string>
#include <string_view>

namespace ibtwin::topology {

/// Drops a byte order mark and converts UTF-16. Throws Error, without a place, if it is no text.
std::string decode_text(std::string_view bytes);

}  // namespace ibtwin::topology
