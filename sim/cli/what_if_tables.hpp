// The result of `ibtwin what-if`, for people.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace ibtwin::cli {

/// Each table ends after `limit` rows, or else after a few.
std::string what_if_as_text(const nlohmann::ordered_json& result, std::optional<std::size_t> limit);

}  // namespace ibtwin::cli
