// Suggestions for a mistyped name.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ibtwin::topology {

/// The few candidates that take the fewest edits to become `wanted`, as a quoted list.
std::string nearest(std::string_view wanted, std::span<const std::string_view> candidates);

}  // namespace ibtwin::topology
