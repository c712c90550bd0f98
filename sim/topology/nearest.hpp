// Suggestions for a mistyped name.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ibtwin::topology {

/// The few candidates that take the fewest edits to become `wanted`, as a quoted list.
std::string nearest(std::string_view wanted, std::span<const std::string_view> candidates);

/// " (did you mean X?)" if a few slips of the fingers made `typed` of a candidate, or else nothing.
std::string did_you_mean(std::string_view typed, std::span<const std::string> candidates);

}  // namespace ibtwin::topology
