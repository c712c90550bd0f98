// Reading and writing a file in one piece. Both throw Error as "NAME: cause".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ibtwin::os {

std::string read_whole_file(const std::string& name, std::size_t max_size);

/// A regular file has either its old contents or all the new ones, whatever happens, and keeps its
/// permissions. A symbolic link is followed; a pipe or device is written to.
void write_whole_file(const std::string& name, std::string_view contents);

}  // namespace ibtwin::os
