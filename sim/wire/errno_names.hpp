// Linux's names for its error numbers, which glibc gives only from version 2.32.
#pragma once

#include <string_view>

namespace ibtwin::wire {

/// Such as "EINVAL". Empty for a number that has none.
std::string_view errno_name(int error);

}  // namespace ibtwin::wire
