// Lists of hosts as Slurm writes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ibtwin::what_if {

/// "gpu[01-03,7],login" gives gpu01, gpu02, gpu03, gpu7 and login. A name may have several pairs of
/// brackets, and blanks and line ends separate names as commas do. Throws Error.
std::vector<std::string> expand_hostlist(std::string_view list);

}  // namespace ibtwin::what_if
