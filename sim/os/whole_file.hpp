// Writing a file in one piece. Throws Error as "NAME: cause".
#pragma once

#include <string>
#include <string_view>

namespace ibtwin::os {

/// A regular file has either its old contents or all the new ones, whatever happens, and keeps its
/// permissions. A symbolic link is followed; a pipe or device is written to.
void write_whole_file(const std::string& name, std::string_view contents);

}  // namespace ibtwin::os
