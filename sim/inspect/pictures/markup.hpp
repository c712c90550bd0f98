// Users' text inside SVG and HTML.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ibtwin::inspect {

/// Safe between tags and in quoted attributes. What XML cannot hold, such as control characters
/// and bytes that are no UTF-8, becomes U+FFFD. Longer text ends in an ellipsis.
std::string escape_markup(std::string_view text, std::size_t max_letters = SIZE_MAX);

}  // namespace ibtwin::inspect
