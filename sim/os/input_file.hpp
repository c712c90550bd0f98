// Reading a user's file, which may be packed with gzip.
#pragma once

#include <cstddef>
#include <string>

namespace ibtwin::os {

/// The unpacked bytes. Throws Error as "NAME: cause", also as soon as they pass `max_size`.
std::string read_whole_file(const std::string& name, std::size_t max_size);

}  // namespace ibtwin::os
